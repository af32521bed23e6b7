_target_: crowdkit.losses.EuclideanSSIMLoss
kind: exemplar
ssim_weight: 1e-4
