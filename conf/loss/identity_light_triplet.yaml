# For short runs, whose first steps would otherwise go into shrinking the features.
defaults:
  - identity_soft_triplet

triplet_weight: 0.1
