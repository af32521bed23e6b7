# Trains the offsets much harder than the paper does, which short runs need for accurate points.
defaults:
  - hungarian

point_weight: 0.02
point_error: absolute
