# @package _global_
# A small P2PNet on generated scenes: no dataset, no download, about a minute on two cores.
defaults:
  - override /model: p2pnet
  - override /data: toy_crowd
  - override /backbone: resnet18
  - override /loss: hungarian_absolute
  - override /optim: adamw_light

recipe: demo

backbone:
  pretrained: false

model:
  network: { width: 48, offset_scale: 8.0 }

data:
  crop_size: 96

trainer:
  max_steps: 400
  validations: 1
