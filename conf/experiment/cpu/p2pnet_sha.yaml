# @package _global_
defaults:
  - override /model: p2pnet
  - override /data: sha
  - override /backbone: resnet18
  - override /optim: adamw_light

recipe: cpu/p2pnet_sha

model:
  network: { width: 64, offset_scale: 8.0 }

data:
  batch_size: 8
  crop_size: 192

trainer:
  max_steps: 5000
