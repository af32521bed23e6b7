# PCB's: the rate drops after 40 of 60 epochs.
defaults:
  - adam

optimizer:
  _target_: torch.optim.SGD
  momentum: 0.9
  nesterov: true
  fused: false # the fused form fails when a layer joins late, as the part classifier does
lr: 0.1
backbone_lr_factor: 0.1
weight_decay: 5e-4
milestones: [0.667]
