# The bundled object counter's.
defaults:
  - muon

lr: 2.5e-3
