# @package _global_
# The blur of the Generalized Loss, and the weight of its pixel and point terms.
defaults:
  - override /model: uot
  - override /data: sha

sweep_name: density_epsilon_tau

hydra:
  sweeper:
    params:
      loss.epsilon: 0.005,0.01,0.05
      loss.tau: 0.1,0.5
