"""Reading sequence files and taxonomic references. Needs the `io` extra."""

from bayesfast.io._reference import read_reference
from bayesfast.io._sequences import read_sequences

__all__ = ["read_reference", "read_sequences"]
