"""SciPy's sparse formats as CSR. SciPy's own conversions trust the indices, so they are checked first."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from bayesfast._kernels.input.batches import is_readable

_REMEDY = "Rebuild the matrix from valid arrays."


def require_well_formed(matrix: Any) -> None:
    """Raise a ValueError that names the first fault in the index arrays of a CSR, CSC, BSR or COO matrix."""
    name = f"X is a malformed {matrix.format.upper()} matrix"
    if matrix.format == "coo":
        for indices, size in zip(matrix.coords, matrix.shape, strict=True):
            _require_indices(indices, len(matrix.data), size, name)
        return
    block = matrix.blocksize if matrix.format == "bsr" else (1, 1)
    major, minor = (matrix.shape[0] // block[0], matrix.shape[1] // block[1])[:: -1 if matrix.format == "csc" else 1]
    indptr = np.asarray(matrix.indptr)
    if indptr.shape != (major + 1,) or indptr.dtype.kind not in "iu" or indptr[0] != 0:
        raise ValueError(f"{name}: indptr must be {major + 1} integers that start at 0. {_REMEDY}")
    if (faults := (indptr[1:] < indptr[:-1]) | (indptr[1:] > len(matrix.data))).any():
        at = int(np.argmax(faults)) + 1
        raise ValueError(
            f"{name}: indptr[{at}] is {indptr[at]}, but indptr must not fall, "
            f"nor pass the {len(matrix.data)} stored values. {_REMEDY}"
        )
    _require_indices(np.asarray(matrix.indices), len(matrix.data), minor, name, used=int(indptr[-1]))


def _require_indices(indices: Any, n_values: int, size: int, name: str, used: int | None = None) -> None:
    if indices.shape != (n_values,) or indices.dtype.kind not in "iu":
        raise ValueError(f"{name}: it needs one integer index for each of its {n_values} values. {_REMEDY}")
    indices = indices[:used]
    if len(indices) and not 0 <= indices.min() <= indices.max() < size:
        at = int(np.argmax((indices < 0) | (indices >= size)))
        raise ValueError(f"{name}: indices[{at}] is {indices[at]}, out of range for size {size}. {_REMEDY}")


def as_csr(matrix: Any) -> Any:
    """The matrix itself if kernels can read it in place, and otherwise a readable CSR copy."""
    parts = (matrix.data, matrix.indices, matrix.indptr) if matrix.format == "csr" else ()
    if parts and all(map(_is_packed, parts)) and all(part.dtype in (np.int32, np.int64) for part in parts[1:]):
        return matrix
    if matrix.format in ("csr", "csc", "bsr", "coo"):
        require_well_formed(matrix)
    if matrix.dtype.kind == "c":
        raise ValueError("Complex data not supported. Pass the real part or the magnitude.")
    matrix = matrix.tocsr()
    data = np.require(matrix.data, matrix.dtype if is_readable(matrix.data) else np.float64, ("C", "A"))
    indices, indptr = (
        np.require(part, np.int32 if part.itemsize <= 4 else np.int64, ("C", "A"))
        for part in (matrix.indices, matrix.indptr)
    )
    return csr_array((data, indices, indptr), shape=matrix.shape)


def _is_packed(array: Any) -> bool:
    return isinstance(array, np.ndarray) and array.flags.c_contiguous and is_readable(array)


def without_duplicates(matrix: Any) -> Any:
    """A copy in which entries that share a cell are summed."""
    require_well_formed(matrix)
    summed = matrix.astype(np.float32 if matrix.dtype == np.float32 else np.float64, copy=True)
    summed = type(summed)((summed.data, summed.indices, summed.indptr), shape=summed.shape)  # drops cached flags
    summed.sum_duplicates()
    return summed
