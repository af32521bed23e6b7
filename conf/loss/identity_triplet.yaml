defaults:
  - identity_triplet_centre

centre_weight: 0.0
