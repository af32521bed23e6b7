"""Plain torch modules over a timm backbone."""
