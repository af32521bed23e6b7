# For short runs of re-identification.
defaults:
  - muon

lr: 4e-3
backbone_lr_factor: 0.4
freeze_stride: 4
