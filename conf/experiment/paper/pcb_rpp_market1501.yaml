# @package _global_
# PCB with refined part pooling: 60 epochs of stripes, 5 of the part classifier alone, 5 of everything.
# It trains on all 751 identities and keeps the last weights, so they have no same-person threshold.
# Run to the end: no.
# Departures (docs/reid.md gives the reasons):
# - The stages and the part classifier are the paper's. The authors' code has no frozen stage, and feeds the
#   classifier averaged, centred channels.
# - Parts are multiplied by their number, as in that code, to keep the scale of the stripes.
defaults:
  - override /model: pcb_rpp
  - override /data: market1501

recipe: paper/pcb_rpp_market1501
select_on: last

data:
  val_fraction: 0.0
  images_per_identity: null
  shift: 0
  erasing: 0.0

trainer:
  precision: float32
