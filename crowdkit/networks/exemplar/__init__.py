"""Networks that count whatever an example box shows."""
