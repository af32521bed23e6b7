_target_: crowdkit.losses.RelativePoissonLoss
kind: exemplar
activation: softplus # of the network's output
spread: 0.15
count_weight: 0.5
few: 20.0
