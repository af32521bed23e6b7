# @package _global_
# The strong baseline with all its tricks: 120 epochs, which are about 22,000 steps.
# It trains on all 751 identities and keeps the last weights, so they have no same-person threshold.
# Run to the end: no.
# Departures (docs/reid.md gives the reasons):
# - Each batch draws its identities afresh, instead of using up an epoch's groups of images.
# - The ReLU after the first BatchNorm, which the official code omits by mistake, is there.
# - Erasing paints the mean colour, and the warm-up rises with each step, not each epoch.
defaults:
  - override /model: reid_baseline
  - override /data: market1501

recipe: paper/reid_baseline_market1501
select_on: last

data:
  val_fraction: 0.0

trainer:
  precision: float32
