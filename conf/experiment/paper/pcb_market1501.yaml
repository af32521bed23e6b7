# @package _global_
# PCB as published: 60 epochs.
# It trains on all 751 identities and keeps the last weights, so they have no same-person threshold.
# Run to the end: no.
# Departures (docs/reid.md gives the reasons):
# - An epoch's last images join the next epoch's first batch instead of being dropped.
defaults:
  - override /model: pcb
  - override /data: market1501

recipe: paper/pcb_market1501
select_on: last

data:
  val_fraction: 0.0
  images_per_identity: null
  shift: 0
  erasing: 0.0

trainer:
  precision: float32
