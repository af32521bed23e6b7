# @package _global_
# The Generalized Loss on NWPU-Crowd, with the paper's perspective cost.
# Run to the end: no.
# Departures: those of paper/uot_qnrf. No recipe for this dataset was released.
defaults:
  - /experiment/paper/uot_qnrf
  - override /data: nwpu
  - override /loss: generalized_official

recipe: paper/uot_nwpu

trainer:
  max_steps: 1_554_500
