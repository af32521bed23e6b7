# @package _global_
# The bundled crowd counter's recipe. It continues from cpu/p2pnet_sha: see docs/counting.md.
defaults:
  - override /model: crowd
  - override /data: crowd_mixture

recipe: cpu/crowd_crowd_mixture

optim:
  lr: 1e-3

trainer:
  max_steps: 3800
  validations: 1
