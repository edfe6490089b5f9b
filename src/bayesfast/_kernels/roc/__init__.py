"""Sorting scores, and sweeping a threshold over them."""
