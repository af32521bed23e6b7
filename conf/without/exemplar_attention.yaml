# @package model.network
exemplar_attention: false
