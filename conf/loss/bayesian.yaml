_target_: crowdkit.losses.BayesianLoss
kind: density
sigma: 8.0
background_ratio: 1.0
