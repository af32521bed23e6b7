# Shared by both commands. crowdkit makes the run folder and prints the messages, so Hydra does neither.
out: null # by default a dated folder under runs/
sweep_name: adhoc # a sweep option puts its name here; a job has that of its sweep's folder

hydra:
  run:
    dir: .
  sweep:
    dir: ${sweep_folder:${out},${sweep_name}}
    subdir: .
  output_subdir: null
