defaults:
  - identity_triplet_centre

margin: null
centre_weight: 0.0
