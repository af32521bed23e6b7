defaults:
  - kind: crowd

name: points
root: ${oc.env:CROWDKIT_DATA,data}/points # a label file, or a folder of labels and images: docs/own-data.md
reader:
  _target_: crowdkit.datasets.read_points
  root: ${..root}
  label: "" # the label to count, or several joined by +; needed if the points have more than one
  images: "" # the folder of images, if they are not with the labels
  format: "" # cvat, labelme, label_studio, coco, csv or p2pnet; needed if a folder holds several
  box_centres: false # true: every object has a box instead of a point
  keep_empty: false # true: listed images without shapes are empty, not unlabelled
