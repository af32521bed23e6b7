# @package _global_
# MGN by the best public reproduction's recipe, as there is no official code: 400 epochs of 47 batches.
# It trains on all 751 identities and keeps the last weights, so they have no same-person threshold.
# Run to the end: no.
# Departures (docs/reid.md gives the reasons):
# - Each batch draws its identities afresh, instead of using up an epoch's groups of images.
# - Resizing is bilinear, not bicubic; the reductions start from fan-out weights, the classifiers from small ones.
# - Against the paper: AMSGrad, not SGD; random erasing; the global classifiers read the reduced vectors.
defaults:
  - override /model: mgn
  - override /data: market1501

recipe: paper/mgn_market1501
select_on: last

model:
  network: { pooling: average }

data:
  val_fraction: 0.0
  shift: 0

trainer:
  precision: float32
