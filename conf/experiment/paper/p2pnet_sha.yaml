# @package _global_
# P2PNet as published, on ShanghaiTech A: 3,500 epochs of 8 images with 4 crops each.
# Run to the end: no.
# Departures from the official code (docs/p2pnet.md gives the reasons):
# - The point loss is applied, as the paper says; loss.point_weight=0 is the code's behaviour.
# - The weights are chosen on held-out training images; select_on=test is the paper's protocol.
# - Each crop has its own scale (area or cubic, not bilinear) and flip; an image smaller than the crop is padded.
# - Evaluation pads to a multiple of 16, not 128, ignores the cells in the padding, and tiles large images.
defaults:
  - override /model: p2pnet
  - override /data: sha
  - override /backbone: vgg16_bn
  - override /optim: adam_p2pnet

recipe: paper/p2pnet_sha
seed: 42

model:
  threshold: 0.5
  network: { person_prior: 0.5 }

data:
  batch_size: 32
  crop_size: 128
  crops_per_image: 4
  even_coverage: false
  photometry: { colour: 0.0, grey: 0.0 }

trainer:
  max_steps: 129_500
  validations: 700
  precision: float32
