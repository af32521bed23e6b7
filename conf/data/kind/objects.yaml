# @package data
# Settings of every dataset with a dot per object and example boxes. A model replaces the sampling.
_target_: crowdkit.objects.ObjectsData
kind: objects
val_fraction: 0.1 # of the training images, unless the dataset has a validation split
resize: # this and the next two are for training and prediction alike, and are stored with the weights
  factor: 1.0
  min_short_side: null
  max_short_side: 384
  max_long_side: null
exemplar_side: null # [low, high]: after the resize, rescale until the examples' side, in pixels, is in this range
tile: 2048 # pixels; a longer side is cut into tiles
boxes: 1 # given for each image that is scored: the first ones
batch_size: 1 # images per step, over all devices
sampling:
  crop_size: null # null: whole images
  scale: [0.75, 1.25] # range of random enlargement
  zoom_step: null # round the zoom to a power of this, so that a frozen backbone's features can be reused
  mirror: true
  most_boxes: 1
  box_jitter: 0.0 # the range over which each edge moves, in box sides
  borrowed: 0.0 # share of samples whose examples come from another image of the same category
  absent: 0.0 # and from a category that is not in the image, so that the answer is zero
workers: null # loader processes per device; null: none on a CPU, up to 8 with a GPU
