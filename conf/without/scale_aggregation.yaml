# @package model.network
scale_aggregation: false
