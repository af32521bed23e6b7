# P2PNet's: a constant rate, and no weight decay, which the official code never hands to its optimiser.
defaults:
  - adamw

optimizer:
  _target_: torch.optim.Adam
lr: 1e-4
backbone_lr_factor: 0.1
weight_decay: 0.0
warmup: 0.0
decay: steps
clip_norm: 0.1
freeze_stride: 0
