"""One-pass sums and counts for fitting."""
