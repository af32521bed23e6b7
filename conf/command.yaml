# Shared by both commands. crowdkit makes the run folder and prints the messages, so Hydra does neither.
out: null # by default a dated folder under runs/

hydra:
  run:
    dir: .
  sweep:
    dir: ${sweep_folder:${out},${now:%Y-%m-%d_%H-%M-%S}}
  output_subdir: null
