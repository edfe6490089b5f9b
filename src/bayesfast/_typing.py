"""Type names that the layers share."""

from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Codes: TypeAlias = NDArray[np.int32]
Positions: TypeAlias = NDArray[np.intp]
Array: TypeAlias = NDArray[Any]
# Arrays, lists, frames and sparse matrices have no common type.
Data: TypeAlias = Any
Output: TypeAlias = Literal["scores", "log_odds", "log_proba", "proba", "likeliest", "top", "risk", "least_risk"]
