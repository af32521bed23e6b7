# That of the best public reproduction of MGN.
defaults:
  - adam

optimizer:
  amsgrad: true
lr: 2e-4
weight_decay: 5e-4
milestones: [0.8, 0.95]
