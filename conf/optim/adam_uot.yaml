# The Generalized Loss's: a warm-up over 10 of 500 epochs, then a constant rate.
defaults:
  - adam

lr: 1e-5
weight_decay: 1e-5
warmup: 0.02
