# @package _global_
# The Generalized Loss on ShanghaiTech B: 512 px crops and the exponential cost, as reproduced by others.
# Run to the end: no.
# Departures: those of paper/uot_qnrf. No recipe for this dataset was released.
defaults:
  - /experiment/paper/uot_qnrf
  - override /data: shb

recipe: paper/uot_shb

trainer:
  max_steps: 180_000
