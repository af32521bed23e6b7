# @package model.network
image_attention: false
