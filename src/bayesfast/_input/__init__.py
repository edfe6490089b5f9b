"""Users' data, checked and turned into batches for the kernels."""
