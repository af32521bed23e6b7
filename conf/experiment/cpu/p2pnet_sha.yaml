# @package _global_
# P2PNet on ResNet-18 with narrow heads: about 40 minutes on two cores.
defaults:
  - override /model: p2pnet
  - override /data: sha
  - override /backbone: resnet18
  - override /loss: hungarian_absolute
  - override /optim: adamw_light

recipe: cpu/p2pnet_sha

model:
  network: { width: 64, offset_scale: 8.0 }

data:
  resize: { factor: 1.25 } # ResNet's stem reduces by 4 at once, which blurs the smallest heads together
  batch_size: 16
  crop_size: 128

trainer:
  max_steps: 9000
  validations: 4
