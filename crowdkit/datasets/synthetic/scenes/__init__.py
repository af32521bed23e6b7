"""Generated scenes of objects, with a dot and a box for each."""
