"""A user's matrix, as the native module borrows it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arguments import Floats, flat, numeric, unflat

_IN_PLACE = tuple(map(np.dtype, ["float32", "float64", "complex64", "complex128"]))


def native_matrix(matrix: Any) -> dict[str, Any]:
    """Describe a dense array, a SciPy sparse matrix, or anything with `matvec` and `rmatvec`."""
    store = _sparse if hasattr(matrix, "tocsr") else _free if hasattr(matrix, "matvec") else _dense
    if store is _dense:
        matrix = numeric("the matrix", matrix)
    if len(matrix.shape) != 2:
        raise ValueError(f"the matrix must have rows and columns, not the shape {matrix.shape}")
    return {"shape": list(matrix.shape), "is_complex": _dtype(matrix).kind == "c", "store": store(matrix)}


def _dtype(matrix: Any) -> np.dtype[Any]:
    """The matrix's own type if it can be used in place, and otherwise the one to convert it to."""
    dtype: np.dtype[Any] = np.dtype(getattr(matrix, "dtype", None) or np.float64).newbyteorder("=")
    if dtype in _IN_PLACE:
        return dtype
    return np.dtype("complex128" if dtype.kind == "c" else "float32" if dtype == np.float16 else "float64")


def _entries(values: NDArray[Any]) -> NDArray[Any]:
    values = np.require(values, _dtype(values), ["C", "A"]).ravel()
    return values.view(values.real.dtype)


def _dense(matrix: NDArray[Any]) -> tuple[Any, ...]:
    by_rows = matrix.flags.c_contiguous or not matrix.flags.f_contiguous
    return by_rows, _entries(matrix if by_rows else matrix.T)


def _sparse(matrix: Any) -> tuple[Any, ...]:
    if matrix.format not in ("csr", "csc"):
        matrix = matrix.tocsr()
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    indices = np.ascontiguousarray(matrix.indices[: matrix.nnz])
    indices = indices.view(np.uint32) if indices.dtype == np.int32 else indices.astype(np.uint32)
    return (
        matrix.format == "csr",
        matrix.indptr.astype(np.uintp),
        indices,
        _entries(matrix.data[: matrix.nnz]),
    )


def _free(matrix: Any) -> tuple[Any, ...]:
    dtype = _dtype(matrix)
    is_complex = dtype.kind == "c"

    def product(name: str) -> Callable[[Floats], Floats]:
        method = getattr(matrix, name, None)
        if method is None:
            raise TypeError(f"a matrix that is given by its products needs {name}")
        return lambda vector: flat(f"the result of {name}", method(unflat(vector, is_complex)), is_complex)

    return dtype in (np.float32, np.complex64), (product("matvec"), product("rmatvec"))
