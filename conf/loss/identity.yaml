defaults:
  - identity_triplet_centre

smoothing: 0.0
triplet_weight: 0.0
centre_weight: 0.0
