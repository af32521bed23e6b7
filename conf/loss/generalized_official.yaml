# The Generalized Loss on the official grid, which lies half a cell right of and below the cell centres.
defaults:
  - generalized

cell_offset: 1.0
