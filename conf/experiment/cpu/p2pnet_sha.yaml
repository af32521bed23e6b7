# @package _global_
# P2PNet on ResNet-18 with narrow heads and a count head.
defaults:
  - override /model: p2pnet
  - override /data: sha
  - override /backbone: resnet18
  - override /loss: hungarian_counted
  - override /optim: muon

recipe: cpu/p2pnet_sha

model:
  network: { width: 64, offset_scale: 8.0 }

data:
  # ResNet's stem reduces by 4 at once, which blurs the smallest heads together.
  resize: { factor: 1.25, min_short_side: 640 }
  batch_size: 10
  crop_size: 160

trainer:
  max_steps: 5600
  validations: 2
