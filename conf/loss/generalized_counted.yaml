# Short runs with the Generalized Loss alone count too few. An added Poisson loss removes that bias.
defaults:
  - generalized

_target_: crowdkit.losses.CountedGeneralizedLoss
activation: softplus # of the network's output
count_weight: 0.15
windows: [32, 80, 160]
window_weights: [0.25, 0.25, 0.5]
