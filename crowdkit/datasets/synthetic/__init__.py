"""Generated datasets, for trying the suite without a download."""
