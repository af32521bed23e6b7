# @package _global_
# The Generalized Loss against the other density losses.
defaults:
  - override /model: uot
  - override /data: sha

sweep_name: density_loss

hydra:
  sweeper:
    params:
      loss: generalized,mse,bayesian,dm_count,poisson
