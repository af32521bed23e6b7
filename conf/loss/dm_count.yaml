_target_: crowdkit.losses.DMCountLoss
kind: density
transport_weight: 0.1
variation_weight: 0.01
epsilon: 10.0
iterations: 100
