# The bundled crowd counter's.
defaults:
  - muon

backbone_lr_factor: 0.5
