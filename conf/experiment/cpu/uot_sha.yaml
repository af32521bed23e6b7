# @package _global_
# The Generalized Loss on ResNet-18 with a narrow neck and head: about 40 minutes on two cores.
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
  scale: [0.7, 1.3]
  min_overlap: null

trainer:
  max_steps: 7500
  validations: 4
