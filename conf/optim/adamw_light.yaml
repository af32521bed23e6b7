# For small backbones with BatchNorm, which bear a higher rate.
defaults:
  - adamw

lr: 1e-3
backbone_lr_factor: 1.0
weight_decay: 0.05
warmup: 0.03
freeze_norm_after: 0.75
