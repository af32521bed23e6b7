# Attention with normalisation after it bears only a low rate.
defaults:
  - adamw

lr: 3e-5
