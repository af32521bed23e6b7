# @package _global_
# The transport cost of the Generalized Loss.
defaults:
  - override /model: uot
  - override /data: sha

sweep_name: density_cost

hydra:
  sweeper:
    params:
      loss.cost: perspective,exponential,euclidean,squared_euclidean
