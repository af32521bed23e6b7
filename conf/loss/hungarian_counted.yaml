# Gives P2PNet a count head, which decides how many points to keep. It counts better than any threshold.
defaults:
  - hungarian_absolute

_target_: crowdkit.losses.CountedPointLoss
count_head: true # of the network
count_weight: 3.0
windows: [32, 80, 160]
window_weights: [0.25, 0.25, 0.5]
