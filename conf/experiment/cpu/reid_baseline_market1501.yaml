# @package _global_
# The strong baseline on ResNet-18 and small crops. Run to the end: no.
defaults:
  - override /model: reid_baseline
  - override /data: market1501
  - override /backbone: resnet18
  - override /loss: identity_soft_triplet
  - override /optim: adamw_light

recipe: cpu/reid_baseline_market1501

data:
  val_fraction: 0.05
  height: 192
  width: 96
  batch_size: 48
  shift: 8

trainer:
  max_steps: 18_000
