# @package _global_
# The Generalized Loss as published, on UCF-QNRF: 500 epochs of one crop from each of 1,081 images.
# Run to the end: no.
# Departures from the official code (docs/density.md gives the reasons):
# - The cost is the exponential one, with which others have reproduced the paper's score on this dataset.
# - The 120 validation images are ours, not those of the official list.
# - Resized images are not compressed again, and points outside the image move to its edge.
# - The warm-up rises with each step, not each epoch.
# - Evaluation pads to a multiple of 16 instead of dropping the last pixels, and tiles large images.
defaults:
  - override /model: uot
  - override /data: qnrf
  - override /backbone: vgg19
  - override /loss: generalized_official_exponential
  - override /optim: adam_uot

recipe: paper/uot_qnrf

data:
  batch_size: 1
  scale: [1.0, 1.0]
  min_overlap: 0.3
  even_coverage: false
  photometry: { colour: 0.0, grey: 0.0 }

trainer:
  max_steps: 540_500
  validations: 100
  precision: float32
