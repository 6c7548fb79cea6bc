"""Interpreting a fit: arrays in, DataFrames out."""
