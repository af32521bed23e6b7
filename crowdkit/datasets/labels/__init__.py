"""One module per label format: `recognises(path)`, and `read(path)`, which returns `ImageLabels`."""
