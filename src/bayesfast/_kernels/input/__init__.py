"""Checked views of users' data, and readers that turn them into float64."""
