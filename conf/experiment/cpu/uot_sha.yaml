# @package _global_
defaults:
  - override /model: uot
  - override /data: sha
  - override /backbone: resnet18
  - override /optim: adamw_light

recipe: cpu/uot_sha

model:
  network: { width: 64, neck: true }

data:
  batch_size: 8
  crop_size: 192
  min_overlap: null

trainer:
  max_steps: 5000
