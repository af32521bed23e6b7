defaults:
  - kind: crowd

name: points
root: ${oc.env:CROWDKIT_DATA,data}/points # a label file, or a folder of labels and images: docs/own-data.md
reader:
  _target_: crowdkit.datasets.read_points
  root: ${..root}
  label: "" # the label to count, or several joined by +; needed if the points have more than one
  images: "" # the folder of images, if they are not with the labels
  format: "" # such as cvat, csv or yolo; needed if a folder holds several
  box_centres: false # true: objects have a box instead of a point
  keep_empty: false # true: listed images without shapes are empty, not unlabelled
  checked: false # true: predictions that were not corrected have been looked at, and are right
  split_column: true # false: ignore a CSV's split column
