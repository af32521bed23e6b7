"""Networks for person re-identification."""
