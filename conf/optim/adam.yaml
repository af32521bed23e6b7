# Adam at a constant rate, with nothing else.
defaults:
  - adamw

optimizer:
  _target_: torch.optim.Adam
lr: 1e-4
backbone_lr_factor: 1.0
weight_decay: 0.0
warmup: 0.0
decay: steps
clip_norm: null
freeze_stride: 0
