# @package loss
ssim_weight: 0.0
