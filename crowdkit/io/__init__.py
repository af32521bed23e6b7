"""Bytes to arrays and back: images, video, tables and atomic files."""
