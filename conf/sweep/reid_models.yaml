# @package _global_
# The part-based models, each with its own loss and optimiser.
defaults:
  - override /model: pcb
  - override /data: market1501

sweep_name: reid_models

hydra:
  sweeper:
    params:
      model: pcb,pcb_rpp,mgn,reid_hybrid
