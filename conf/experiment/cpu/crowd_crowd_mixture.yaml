# @package _global_
# The bundled crowd counter's recipe, which also takes data.reader.empty and artwork: see docs/crowd-model.md.
defaults:
  - override /model: crowd
  - override /data: crowd_mixture
  - override /optim: muon_crowd

recipe: cpu/crowd_crowd_mixture

trainer:
  max_steps: 30_000
  validations: 3
