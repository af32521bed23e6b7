_target_: crowdkit.losses.PoissonLoss
kind: density
activation: exp # of the network's output
windows: [32, 64, 192]
window_weights: [0.25, 0.25, 0.5]
