# @package data
# Settings of every dataset with a point per head. A model and its presets replace the sampling.
_target_: crowdkit.crowd.CrowdData
kind: crowd
val_fraction: 0.1 # of the training images, unless the dataset has a validation split
resize: # for training and prediction alike; stored with the weights
  factor: 1.0
  min_short_side: null
  max_short_side: null
  max_long_side: null
search_scales: false # also try smaller copies of each image, for close-ups; stored with the weights
tile: 1536 # pixels; in prediction, a longer side is cut into tiles; stored with the weights
batch_size: 8 # crops per step, over all devices
crop_size: 128
crops_per_image: 1
scale: [1.0, 1.0] # range of random enlargement
even_coverage: true # crop crowded images more often, and borders as well as middles
min_overlap: null # keep a head at the crop's edge if this share of it is inside; null: if its centre is
photometry: { colour: 0.0, grey: 0.0, blur: 0.0, noise: 0.0 } # probabilities
workers: null # loader processes per device; null: none on a CPU, up to 8 with a GPU
