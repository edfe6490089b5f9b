"""Model files: a ZIP archive of one JSON document and NumPy arrays."""
