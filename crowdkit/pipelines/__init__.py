"""What the commands do, callable from Python and printing nothing."""
