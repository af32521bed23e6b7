# @package data
# Settings of every dataset of person crops. A model and its presets replace the size and the sampling.
_target_: crowdkit.reid.ReidData
kind: people
val_fraction: 0.1 # of the training identities
test_fraction: 0.2 # of the identities, unless the dataset has a test split
height: 256
width: 128
batch_size: 64 # images per step, over all devices
images_per_identity: 4 # the K of P x K batches; null: plainly shuffled images
shift: 10 # pixels
erasing: 0.5 # probability of random erasing
photometry: { colour: 0.0, grey: 0.0, blur: 0.0, noise: 0.0 } # probabilities
workers: null # loader processes per device; null: none on a CPU, up to 8 with a GPU
