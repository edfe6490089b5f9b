"""A few sizes that stand for those of thousands of classes, in sums that would cost classes × features."""

from typing import NamedTuple, Self

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander
from scipy.sparse import block_diag, csr_array

from bayesfast._typing import Floats

# Functions such as log(size + α) have no singularity within π of the real line of log(size). So over a span of 1 in
# that logarithm, each further Chebyshev point divides the error of interpolation by 12, and 16 leave only rounding.
_POINTS = chebpts1(16)
_TO_COEFFICIENTS = np.linalg.inv(chebvander(_POINTS, len(_POINTS) - 1))


class ClassSizes(NamedTuple):
    """For a smooth function f, `blends @ f(nodes)` is f of each class's size, to rounding."""

    nodes: Floats
    blends: csr_array  # (classes, nodes)

    @classmethod
    def of(cls, sizes: Floats) -> Self:
        """A size is its own node, unless so many lie close together that interpolating between fewer is cheaper."""
        distinct, positions = np.unique(sizes, return_inverse=True)
        with np.errstate(divide="ignore"):
            spans = np.floor(np.log(distinct))
        groups = np.split(distinct, np.flatnonzero(spans[1:] != spans[:-1]) + 1)
        nodes, blends = zip(*map(_nodes_and_blends, groups), strict=True)
        return cls(np.concatenate(nodes), block_diag(blends, format="csr")[positions])


def _nodes_and_blends(sizes: Floats) -> tuple[Floats, csr_array]:
    """For rising sizes within one span."""
    if len(sizes) <= 2 * len(_POINTS):
        return sizes, csr_array(np.eye(len(sizes)))
    logs = np.log(sizes / sizes[0])
    blends = chebvander(2 * logs / logs[-1] - 1, len(_POINTS) - 1) @ _TO_COEFFICIENTS
    return sizes[0] * np.exp(logs[-1] * (_POINTS + 1) / 2), csr_array(blends)
