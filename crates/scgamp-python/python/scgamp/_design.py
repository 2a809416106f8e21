"""Designs, and the measurements that they take."""

from __future__ import annotations

import json
import os
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _arguments as check
from . import _native
from ._arguments import FilePath, Floats, Shape
from ._models import ChannelLike, model
from ._plot import all_axes
from ._results import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from scipy.sparse.linalg import LinearOperator


class Design(Result):
    """One m × n sensing matrix, which is applied without being stored. `scgamp.design` makes one.

    It has `@`, `matvec` and `rmatvec`, so SciPy takes it wherever it takes a `LinearOperator`.
    A design from a search also has the search's report, such as `predicted_mse` and `success_rate`.
    """

    n: int
    m: int
    delta: float
    ensemble: str
    row_blocks: int
    column_blocks: int
    basis: str | None
    picture_shape: tuple[int, int] | None
    """The rows and columns of the signal, if the basis is for a picture."""
    predicted_mse: float
    success_rate: float

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    # Without this, NumPy would take `vector @ design` as a product with a single object.
    __array_ufunc__ = None

    def __init__(self, source: _native.Source, report: dict[str, Any] | None = None) -> None:
        stored = json.loads(source.text())
        n, m = stored["n"], stored["m"]
        blocks = {"row_blocks": len(stored["row_sizes"]), "column_blocks": len(stored["column_sizes"])}
        super().__init__(
            {"n": n, "m": m, "delta": m / n, "ensemble": stored["ensemble"], **blocks, **(report or {})}
        )
        self._source, self.basis = source, stored.get("basis")
        rows, columns = stored.get("shape", (1, n))
        self.picture_shape = (rows, columns) if rows > 1 else None

    @classmethod
    def load(cls, path: FilePath) -> Design:
        """Read a design file."""
        return cls(native_source(os.path.abspath(path)))

    def save(self, path: FilePath) -> None:
        """Write the design file, which defines this very matrix."""
        self._source.save(path)

    @property
    def shape(self) -> tuple[int, int]:
        """(m, n)."""
        return self.m, self.n

    @property
    def dtype(self) -> np.dtype[Any]:
        """`float64`, or `complex128` for a complex ensemble."""
        return np.dtype(np.complex128 if self._source.is_complex() else np.float64)

    @property
    def base_matrix(self) -> Floats:
        """W, which gives the variance of the entries in each block."""
        return self._source.base_matrix()

    @cached_property
    def _operator(self) -> _native.Operator:
        return self._source.operator()

    def _apply(self, operand: ArrayLike, adjoint: bool) -> NDArray[Any]:
        values, is_complex = check.numeric("the operand", operand), self._source.is_complex()
        if values.ndim not in (1, 2):
            raise ValueError(
                f"a design multiplies a vector or a matrix, not an array of shape {values.shape}"
            )
        if values.ndim == 2:
            return np.stack([self._apply(column, adjoint) for column in values.T], axis=1)
        if np.iscomplexobj(values) and not is_complex:
            return np.asarray(self._apply(values.real, adjoint) + 1j * self._apply(values.imag, adjoint))
        return self._operator.apply(check.doubles("the operand", values), adjoint)

    def matvec(self, x: ArrayLike) -> NDArray[Any]:
        """Ax, for a vector or for each column of a matrix."""
        return self._apply(x, False)

    def rmatvec(self, s: ArrayLike) -> NDArray[Any]:
        """Aᴴs, likewise."""
        return self._apply(s, True)

    def __matmul__(self, x: ArrayLike) -> NDArray[Any]:
        return self.matvec(x)

    def __rmatmul__(self, s: ArrayLike) -> NDArray[Any]:
        return self.rmatvec(np.conj(s).T).conj().T

    def as_linear_operator(self) -> LinearOperator:
        """A SciPy `LinearOperator`, which adds `.T`, `.H`, sums and products."""
        from scipy.sparse.linalg import aslinearoperator

        return aslinearoperator(self)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the base matrix, and return the axes."""
        (ax,), base = all_axes(ax), self.base_matrix
        norm = "log" if base[base > 0].min() < 0.01 * base.max() else None
        cells = ax.imshow(np.where(base > 0, base, np.nan), norm=norm, aspect="auto", interpolation="nearest")
        ax.figure.colorbar(cells, ax=ax, label="$W_{rc}$")
        ax.set(xlabel="Column block, c", ylabel="Row block, r")
        return ax

    def __eq__(self, other: object) -> bool:
        return self._source.text() == other._source.text() if isinstance(other, Design) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._source.text())

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_operator"}


DesignLike: TypeAlias = FilePath | Design | ArrayLike


def native_source(given: DesignLike, output: FilePath | None = None) -> _native.Source:
    """A `design` argument, which must not be the file of the call's `output`."""
    if isinstance(given, Design):
        return given._source
    if isinstance(given, str | os.PathLike):
        return _native.Source.open(given if isinstance(given, str) else os.path.abspath(given), output)
    base = check.numeric("a design that is no spec, file or Design", given)
    if base.ndim != 2:
        raise ValueError(f"a base matrix has rows and columns, not the shape {base.shape}")
    return _native.Source.from_base(check.flat("the base matrix", base, False).reshape(base.shape))


def design(
    design: DesignLike | None = None,
    *,
    n: int | None = None,
    delta: float | None = None,
    ensemble: str | None = None,
    basis: str | None = None,
    shape: Shape | None = None,
    max_pool_size: int | None = None,
    max_splits: int | None = None,
    section_size: int | None = None,
    optimize: bool = False,
    rate: float | None = None,
    prior: str | None = None,
    channel: str | None = None,
    success: float | None = None,
    target_mse: float | None = None,
    trials: int | None = None,
    out: FilePath | None = None,
    seed: int | None = None,
    threads: int | None = None,
    progress: bool = True,
) -> Design:
    """Make a design that takes `delta * n` measurements of `n` unknowns, and write it to `out` if given.

    `design` is a spec such as "band:omega=6,lambda=40", a base matrix or a design; the default is iid.
    A design keeps whatever is not given, its seed included; otherwise the seed is 0 by default.
    With `basis`, the design couples the coefficients of a signal of `shape` in that basis.
    `max_pool_size` or `max_splits` makes it a plan of pools within those limits.

    With `optimize=True`, search for the design that needs the fewest measurements for `prior` and
    `channel`, such that a share `success` of `trials` trials end below `target_mse`. With `delta` in
    place of `success`, search for the lowest error at that δ. The prior "picture" needs `shape` and `delta`.
    """
    choices = {
        "n": check.optional_count("n", n),
        "delta": check.optional_number("delta", delta),
        "ensemble": check.optional_spec("ensemble", ensemble),
        "basis": check.optional_spec("basis", basis),
        "shape": check.sides(shape),
        "seed": check.optional_count("seed", seed),
        "max_pool_size": check.optional_count("max_pool_size", max_pool_size),
        "section_size": check.optional_count("section_size", section_size),
        "max_splits": check.optional_count("max_splits", max_splits),
    }
    search = {
        "prior": check.optional_spec("prior", prior),
        "channel": check.optional_spec("channel", channel),
        "rate": check.optional_number("rate", rate),
        "success": check.optional_number("success", success),
        "target_mse": check.optional_number("target_mse", target_mse),
        "trials": check.optional_count("trials", trials),
    }
    if optimize:
        if design is not None or None in (prior, channel) or (n is None and shape is None):
            raise TypeError("optimize=True needs prior, channel and n, and takes no design")
        made = Design(*_native.optimize(check.runner(threads, progress), choices, {**search, "out": out}))
    elif stray := [name for name, value in search.items() if value is not None]:
        raise TypeError(f"{stray[0]} is used only with optimize=True")
    else:
        made = Design(native_source("iid" if design is None else design, out).revised(choices))
    if out is not None:
        made.save(out)
    return made


def export(design: Design | FilePath, *, out: FilePath | None = None, threads: int | None = None) -> Any:
    """Return a design's whole matrix; or write it to `out`, where a CSV of a pooling design is its plan."""
    source, runner = native_source(design, out), check.runner(threads)
    return source.export(runner) if out is None else source.write_export(runner, out)


def measure(
    signal: ArrayLike | FilePath,
    design: Design | FilePath,
    channel: ChannelLike,
    *,
    colour: bool = False,
    seed: int = 0,
    threads: int | None = None,
) -> NDArray[Any]:
    """Return a design's measurements of `signal`, which is read row by row, with noise drawn from `seed`.

    A picture with three colours along its last axis gives a column for each. A file is read so with `colour`.
    """
    if colour and isinstance(signal, str | os.PathLike):
        signal = _native.read_in_colour(signal)
    source, x = native_source(design), check.doubles("the signal", check.load(signal))
    return source.measure(check.runner(threads), x, model("channel", channel), check.count("seed", seed))
