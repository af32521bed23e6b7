# Orthogonalised updates: see docs/training.md.
_target_: crowdkit.fit.Optimisation
optimizer:
  _target_: crowdkit.fit.Muon
  _partial_: true
lr: 1.5e-3
backbone_lr_factor: 0.35
weight_decay: 0.05
warmup: 0.03
decay: cosine
milestones: []
clip_norm: 1.0
freeze_stride: 2
freeze_norm_after: 0.8
