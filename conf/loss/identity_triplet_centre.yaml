_target_: crowdkit.losses.ReidLoss
kind: identity
smoothing: 0.1
triplet_weight: 1.0 # 0 turns a term off
mining: batch_hard # or random
margin: 0.3 # null: the soft margin
centre_weight: 5e-4
