# @package _global_
# A counter for any photo: a light P2PNet with a count head, which searches over scales.
defaults:
  - /loss: hungarian_counted_192
  - /backbone: resnet18
  - /optim: muon

model:
  _target_: null # a task class; null: the one that the network declares
  name: crowd
  threshold: null # null: the count head decides how many points to keep
  network:
    name: p2pnet
    stride: 8
    points_per_cell: 4
    layout: grid
    width: 64
    offset_scale: 8.0
    person_prior: 0.05
    count_head: ${oc.select:loss.count_head,false}

data:
  resize: { min_short_side: 768 }
  search_scales: true
  batch_size: 8
  crop_size: 192
  scale: [0.6, 1.5]
  photometry: { colour: 0.5, grey: 0.1, blur: 0.05, noise: 0.05 }

trainer:
  max_steps: 20_000
