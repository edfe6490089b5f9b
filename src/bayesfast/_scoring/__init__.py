"""From a model's parameters to packed tables, and from input to output through them."""
