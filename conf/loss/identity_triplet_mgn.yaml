defaults:
  - identity_triplet_centre

smoothing: 0.0
triplet_weight: 2.0
margin: 1.2
centre_weight: 0.0
