# @package _global_
# LaoNet as published, on COCO: one of the four folds, chosen with data.fold.
# Run to the end: no.
# No code was released. docs/objects.md lists each choice that the paper leaves open. Departures:
# - The regressor upsamples, where the description has it downsample.
# - The length, the batch of one image and the weight decay are our own.
# - Samples, exemplars and image size follow our own protocol, so scores are not comparable with the paper's.
defaults:
  - override /model: laonet
  - override /data: coco
  - override /backbone: vgg19
  - override /optim: adam_laonet

recipe: paper/laonet_coco

trainer:
  max_steps: 1_000_000
  validations: 100
  precision: float32
