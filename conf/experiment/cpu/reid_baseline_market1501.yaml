# @package _global_
# The strong baseline on ResNet-18 and small crops, set to learn much from few steps.
defaults:
  - override /model: reid_baseline
  - override /data: market1501
  - override /backbone: resnet18
  - override /loss: identity_soft_triplet
  - override /optim: muon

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

loss:
  triplet_weight: 0.1 # at 1, the first steps go into shrinking the features

optim:
  lr: 4e-3
  backbone_lr_factor: 0.4
  freeze_stride: 4

trainer:
  max_steps: 7000
  validations: 2
