# The Generalized Loss's: a warm-up over 10 of 500 epochs, then a constant rate.
defaults:
  - adamw

optimizer:
  _target_: torch.optim.Adam
lr: 1e-5
backbone_lr_factor: 1.0
weight_decay: 1e-5
warmup: 0.02
decay: steps
clip_norm: null
freeze_stride: 0
