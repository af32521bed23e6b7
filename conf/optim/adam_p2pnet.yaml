# P2PNet's. It has no weight decay, which the official code never hands to its optimiser.
defaults:
  - adam

backbone_lr_factor: 0.1
clip_norm: 0.1
