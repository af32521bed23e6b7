"""Record and result types, and the files that they are read from and written to."""
