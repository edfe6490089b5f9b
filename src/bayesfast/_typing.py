"""Type names that the layers share."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.floating[Any]]
type Codes = NDArray[np.int32]
type Positions = NDArray[np.intp]
type Array = NDArray[Any]
# Arrays, lists, frames and sparse matrices have no common type.
type Data = Any
type Output = Literal["scores", "log_odds", "log_proba", "proba", "likeliest", "top", "risk", "least_risk"]
