"""Vectors, tiles and the register blocks that the arithmetic runs in."""
