# @package _global_
# The network of the bundled object counter. The settings suit fine-tuning it, with init=objects.
defaults:
  - /loss: relative_poisson
  - /backbone: dinov2_small
  - /optim: muon
  - override /data/kind: objects

model:
  _target_: null # a task class; null: the one that the network declares
  name: objects
  cache_gigabytes: 2.0 # for the frozen backbone's features
  network:
    name: similarity
    from_hub: ${backbone.pretrained}
    width: 96
    appearance: 32
    dropout: 0.1

data:
  exemplar_side: [32, 52]
  tile: 672
  batch_size: 8
  sampling: { crop_size: 336, scale: [0.8, 1.25], zoom_step: 1.19, most_boxes: 3, box_jitter: 0.3, borrowed: 0.3, absent: 0.06 }

trainer:
  max_steps: 5000
