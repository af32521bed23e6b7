_target_: crowdkit.losses.PixelLoss
kind: density
sigma: 8.0
