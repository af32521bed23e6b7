# @package _global_
variant: whole
