# @package _global_
# The strong baseline's recipe at 384x128, with refined parts added. No paper reports this model.
# It trains on all 751 identities and keeps the last weights, so they have no same-person threshold.
# Run to the end: no.
# Departures (docs/reid.md gives the reasons):
# - Those of paper/reid_baseline_market1501.
defaults:
  - override /model: reid_hybrid
  - override /data: market1501

recipe: paper/reid_hybrid_market1501
select_on: last

data:
  val_fraction: 0.0

trainer:
  precision: float32
