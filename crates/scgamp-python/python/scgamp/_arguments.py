"""Checks of arguments, and their conversion to what the native module takes."""

from __future__ import annotations

import numbers
import os
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native

FilePath: TypeAlias = str | os.PathLike[str]
Floats: TypeAlias = NDArray[np.float64]
Runner: TypeAlias = tuple[int, bool, Callable[[], None] | None]
Shape: TypeAlias = str | Sequence[int]


def count(name: str, value: object, least: int = 0) -> int:
    """A whole number, which may be written as 2e4."""
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    whole: Any = value
    if not least <= whole < 2**64 or whole != int(whole):
        raise ValueError(f"{name} must be a whole number from {least} to 2**64 - 1, not {value!r}")
    return int(whole)


def optional_count(name: str, value: object) -> int | None:
    return None if value is None else count(name, value)


def number(name: str, value: object) -> float:
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    return float(value)


def optional_number(name: str, value: object) -> float | None:
    return None if value is None else number(name, value)


def spec(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a string, as on the command line, not {type(value).__name__}")
    return value


def optional_spec(name: str, value: object) -> str | None:
    return None if value is None else spec(name, value)


def number_list(name: str, value: str | ArrayLike | None) -> str | list[float] | None:
    if value is None or isinstance(value, str):
        return value
    values = numeric(name, value)
    if values.ndim > 1 or values.size == 0 or np.iscomplexobj(values):
        raise ValueError(f"{name} must be a real number, a list of them, or 'from:to:step'")
    return [float(entry) for entry in values.ravel()]


def sides_and_colour(shape: Shape | None) -> tuple[list[int] | None, bool]:
    """A picture's rows and columns, and whether its shape has a third side of 3."""
    parts = shape.split("x") if isinstance(shape, str) else np.atleast_1d(np.asarray(shape)).tolist()
    if len(parts) == 3 and parts[2] in (3, "3"):
        return sides("x".join(map(str, parts[:2]))), True
    return sides(shape), False


def sides(shape: Shape | None) -> list[int] | None:
    """A picture's rows and columns."""
    if shape is None:
        return None
    given = (
        [float(side) for side in shape.split("x")]
        if isinstance(shape, str)
        else np.atleast_1d(np.asarray(shape))
    )
    if len(given) != 2:
        raise ValueError(f"shape must be (rows, columns), not {shape!r}")
    return [count("a side of shape", side, 1) for side in given]


def runner(threads: int | None, progress: bool = False) -> Runner:
    return 0 if threads is None else count("threads", threads, 1), bool(progress), None


def iteration(
    method: str, max_iterations: int | None, tolerance: float | None, plain: bool, seed: int
) -> dict[str, Any]:
    return {
        "method": spec("method", method),
        "max_iterations": optional_count("max_iterations", max_iterations),
        "tolerance": optional_number("tolerance", tolerance),
        "plain": bool(plain),
        "seed": count("seed", seed),
    }


def load(value: object) -> Any:
    """The contents of the file that `value` names, or else `value` itself."""
    if not isinstance(value, str | os.PathLike):
        return value
    data = _native.read(value)
    if isinstance(data, np.ndarray):
        return data
    from scipy.sparse import csr_array

    return csr_array(*data)


def _from_pandas(name: str, table: Any) -> NDArray[Any]:
    """A frame or a column. NumPy alone makes objects of nullable values, and of booleans beside numbers."""
    missing = np.asarray(table.isna())
    if missing.any():
        first = np.unravel_index(missing.argmax(), missing.shape)
        place = ", ".join(
            f"{axis} {index + 1}" for axis, index in zip(("row", "column"), first, strict=False)
        )
        raise ValueError(f"{name}: the value in {place} (counting from 1) is missing")
    array = np.asarray(table)
    if array.dtype != object:
        return array
    if array.ndim == 1:
        return np.array(array.tolist())
    return np.array([numeric(f"column {key!r} of {name}", column) for key, column in table.items()]).T


def numeric(name: str, value: object) -> NDArray[Any]:
    if np.ma.is_masked(value):
        raise ValueError(f"{name} has masked values; remove or fill them")
    array = _from_pandas(name, value) if hasattr(value, "isna") else np.asarray(value)
    if array.dtype.kind not in "biufc":
        raise TypeError(f"{name} must hold numbers, not {array.dtype} values")
    return array


def doubles(name: str, value: object) -> NDArray[Any]:
    """The values in double precision, real or complex. They are copied only if need be."""
    array = numeric(name, value)
    return np.require(array, np.complex128 if np.iscomplexobj(array) else np.float64, ["A"])


def results(y: Any) -> NDArray[Any] | list[str]:
    """Measurements. A list with words or gaps holds the results of pooled tests, and is left as text."""
    array = np.asarray(y)
    gaps = np.asarray(y.isna()) if hasattr(y, "isna") else np.ma.getmaskarray(y) if np.ma.isMA(y) else None
    has_gaps = gaps is not None and gaps.any()
    has_words = array.dtype.kind in "UO" and any(own is None or isinstance(own, str) for own in array.flat)
    if array.ndim != 1 or not (has_words or has_gaps):
        return doubles("y", y)
    return ["" if gaps is not None and gaps[index] else str(own) for index, own in enumerate(array)]


def flat(name: str, value: object, is_complex: bool) -> Floats:
    """The values row by row as doubles, two for each complex value. They are copied only if need be."""
    array = numeric(name, value)
    if np.iscomplexobj(array) and not is_complex:
        raise ValueError(f"{name} is complex, but the model needs real values")
    return np.require(array, np.complex128 if is_complex else np.float64, ["C", "A"]).ravel().view(np.float64)


def unflat(values: Floats, is_complex: bool) -> NDArray[Any]:
    return values.view(np.complex128) if is_complex else values


def weights(value: object) -> Floats | None:
    return None if value is None else flat("weights", load(value), False)
