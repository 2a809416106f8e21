"""A user's matrix, as the native module borrows it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arguments import FilePath, Floats, doubles, flat, load, numeric, spec, unflat

_IN_PLACE = tuple(map(np.dtype, ["float32", "float64", "complex64", "complex128"]))


def native_matrix(matrix: Any) -> tuple[object, int]:
    """Describe an array, a sparse matrix, or anything with `matvec` and `rmatvec`; and give its size."""
    describe = _sparse if hasattr(matrix, "tocsr") else _free if hasattr(matrix, "matvec") else _entries
    if describe is _entries:
        matrix = numeric("the matrix", matrix)
    if len(matrix.shape) != 2:
        raise ValueError(f"the matrix must have rows and columns, not the shape {matrix.shape}")
    return describe(matrix), int(matrix.shape[0]) * int(matrix.shape[1])


def native_instrument(
    operator: str | tuple[str, ArrayLike | FilePath], sides: list[int] | None
) -> _native.Instrument:
    """An `operator` argument: a kind and its array, or "KIND:FILE"."""
    parts = operator.split(":", 1) if isinstance(operator, str) else operator
    if not isinstance(parts, tuple | list) or len(parts) != 2:
        raise TypeError(
            'operator must be a kind and its array, such as ("blur", kernel), or "blur:kernel.npy"'
        )
    kind, array = parts
    return _native.Instrument(
        spec("the operator's kind", kind), doubles("the operator's array", load(array)), sides
    )


def _dtype(matrix: Any) -> np.dtype[Any]:
    """The matrix's own type if it can be used in place, and otherwise the one to convert it to."""
    dtype: np.dtype[Any] = np.dtype(getattr(matrix, "dtype", None) or np.float64).newbyteorder("=")
    if dtype in _IN_PLACE:
        return dtype
    return np.dtype("complex128" if dtype.kind == "c" else "float32" if dtype == np.float16 else "float64")


def _entries(matrix: Any) -> object:
    return np.require(matrix, _dtype(matrix), ["A"])


def _sparse(matrix: Any) -> object:
    if matrix.format not in ("csr", "csc"):
        matrix = matrix.tocsr()
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    indices = np.ascontiguousarray(matrix.indices[: matrix.nnz])
    indices = indices.view(np.uint32) if indices.dtype == np.int32 else indices.astype(np.uint32)
    return {
        "shape": list(matrix.shape),
        "by_rows": matrix.format == "csr",
        "starts": matrix.indptr.astype(np.uintp),
        "indices": indices,
        "entries": _entries(matrix.data[: matrix.nnz]),
    }


def _free(matrix: Any) -> object:
    dtype = _dtype(matrix)
    is_complex = dtype.kind == "c"

    def product(name: str) -> Callable[[Floats], Floats]:
        method = getattr(matrix, name, None)
        if method is None:
            raise TypeError(f"a matrix that is given by its products needs {name}")
        return lambda vector: flat(f"the result of {name}", method(unflat(vector, is_complex)), is_complex)

    return {
        "shape": list(matrix.shape),
        "is_complex": is_complex,
        "is_single": dtype in (np.float32, np.complex64),
        "products": (product("matvec"), product("rmatvec")),
    }
