# @package _global_
# A general crowd counter. Give it init= a run of cpu/p2pnet_sha: see docs/counting.md.
defaults:
  - override /model: crowd
  - override /data: crowd_mixture

recipe: cpu/crowd_crowd_mixture

optim:
  lr: 1e-3

trainer:
  max_steps: 3800
  validations: 1
