# @package _global_
# The Generalized Loss on ShanghaiTech A: 256 px crops and the perspective cost, as reproduced by others.
# Run to the end: no.
# Departures: those of paper/uot_qnrf. No recipe for this dataset was released.
defaults:
  - /experiment/paper/uot_qnrf
  - override /data: sha
  - override /loss: generalized_official

recipe: paper/uot_sha

trainer:
  max_steps: 135_000
