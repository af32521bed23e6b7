# @package _global_
defaults:
  - /loss: hungarian
  - /backbone: vgg16
  - /optim: adamw

model:
  _target_: null # a task class; null: the one that the network declares
  name: p2pnet
  threshold: null # null: a count head decides, or else it is chosen on the validation images
  network:
    name: p2pnet
    stride: 8 # 4, 8 or 16
    points_per_cell: 4
    layout: grid # grid or centre
    width: 256
    offset_scale: 100.0
    person_prior: 0.05
    count_head: ${oc.select:loss.count_head,false}

data:
  batch_size: 8
  crop_size: 128
  scale: [0.7, 1.3]
  photometry: { colour: 0.5, grey: 0.1 }

trainer:
  max_steps: 100_000
