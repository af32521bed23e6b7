# @package _global_
# The bundled crowd counter's recipe, which also takes data.reader.empty and artwork: see docs/crowd-model.md.
defaults:
  - override /model: crowd
  - override /data: crowd_mixture

recipe: cpu/crowd_crowd_mixture

data:
  reader: { scenes: 20 }

optim:
  backbone_lr_factor: 0.5

trainer:
  max_steps: 30_000
  validations: 3
