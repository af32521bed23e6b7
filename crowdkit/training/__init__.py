"""What surrounds a task: configuration, run folder, checkpoints, progress and logs."""
