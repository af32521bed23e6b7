# For a narrow LaoNet on a frozen backbone.
defaults:
  - muon

lr: 2e-3
