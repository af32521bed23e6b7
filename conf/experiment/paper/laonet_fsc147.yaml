# @package _global_
# LaoNet as published, on FSC-147: 3,659 training images.
# Run to the end: no.
# No code was released. docs/objects.md lists each choice that the paper leaves open. Departures:
# - The regressor upsamples, where the description has it downsample.
# - The length, the batch of one image and the weight decay are our own.
# - Targets are drawn from the dots, so each sums to its count.
defaults:
  - override /model: laonet
  - override /data: fsc147
  - override /backbone: vgg19
  - override /optim: adam_laonet

recipe: paper/laonet_fsc147

trainer:
  max_steps: 1_000_000
  validations: 100
  precision: float32
