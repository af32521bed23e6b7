# @package _global_
# The strong baseline on ResNet-18 and small crops, set to learn much from few steps.
defaults:
  - override /model: reid_baseline
  - override /data: market1501
  - override /backbone: resnet18
  - override /loss: identity_light_triplet
  - override /optim: muon_reid

recipe: cpu/reid_baseline_market1501

model:
  mirror: true

data:
  val_fraction: 0.05
  height: 192
  width: 96
  batch_size: 48
  images_per_identity: 2
  shift: 8

trainer:
  max_steps: 7000
  validations: 2
