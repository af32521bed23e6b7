# @package _global_
defaults:
  - /loss: count
  - /backbone: resnet18
  - /optim: adamw
model:
  name: tiny
  network: { name: tiny }
trainer:
  max_steps: 500
