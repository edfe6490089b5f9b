"""Mergeable summaries of training data. They hold raw values; smoothing and priors come later."""
