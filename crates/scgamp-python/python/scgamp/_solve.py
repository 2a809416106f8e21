"""Recovery of a signal from its measurements."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _arguments as check
from . import _native
from ._arguments import FilePath, Floats, Shape
from ._denoiser import Input, native_input
from ._design import Design, native_source
from ._interrupt import run_aside
from ._matrix import native_instrument, native_matrix
from ._models import ChannelLike, model
from ._plot import all_axes
from ._results import Drawn, Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# A matrix with more entries than this can take a noticeable time to factorise.
LARGE = 10**6


class DoubtWarning(RuntimeWarning):
    """`solve` has returned its best estimate, but cannot vouch for it. The command would exit with 3."""


class Iterate(NamedTuple):
    """A run between two iterations, as a `callback` of `solve` sees it."""

    iteration: int
    """Counted from 0 in each attempt."""
    estimated_mse: float
    estimate: NDArray[Any]
    """A vector; with a basis, the coefficients."""


class Solution(Result):
    """What `solve` found. Every number in it is finite, whatever the status."""

    estimate: NDArray[Any]
    variances: Floats
    """The posterior variance of each entry; for a denoiser, its derivative."""
    probabilities: Floats | None
    """Each entry's chance of lying outside an atom or a spike at 0; else of each atom of a discrete prior."""
    status: str
    """"converged", "iteration-limit", "diverged" or "model-mismatch"."""
    iterations: int
    estimated_mse: float
    """The expected error of an entry. Only "converged" vouches for it."""
    intercept: float | None
    """b in z = Ax + b, if it was asked for."""
    seconds: float
    method: str
    prior: str | None
    """The prior as a spec, with what was learned."""
    scale_priors: list[str]
    channel: str
    doubt: str | None
    """The likely cause of any status but "converged"."""
    positives: list[int | str] | None = None
    """For pooled tests, the samples that are likelier positive than not: by name, or else counted from 1."""
    doubtful: list[int | str] | None = None
    """The samples to test again."""
    runs: list[Solution] | None = None
    """For a table of several y, the solution of each."""

    def __init__(
        self, fields: dict[str, Any], estimate: NDArray[Any], variances: Floats, probabilities: Floats | None
    ) -> None:
        super().__init__(fields)
        self.estimate, self.variances, self.probabilities = estimate, variances, probabilities

    @property
    def x(self) -> NDArray[Any]:
        """Another name for `estimate`."""
        return self.estimate

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the (first) estimate, or its magnitude if it is complex, and return the axes."""
        if self.runs:
            return self.runs[0].plot(ax)
        (ax,) = all_axes(ax)
        values = abs(self.estimate) if np.iscomplexobj(self.estimate) else self.estimate
        if values.ndim > 1:
            ax.imshow(values.clip(0, 1) if values.ndim == 3 else values, cmap="gray")
            return ax
        entries, reach = np.arange(values.size), 2 * np.sqrt(np.maximum(self.variances, 0))
        ax.fill_between(
            entries, values - reach, values + reach, step="mid", alpha=0.3, label="± 2 deviations"
        )
        ax.plot(entries, values, ".", markersize=3, label="Estimate")
        ax.set(xlabel="Entry", ylabel="x")
        ax.legend(loc="upper right")
        return ax

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Solution):
            return NotImplemented
        keys = [key for key in self._keys if key != "seconds"] + ["estimate", "variances"]
        return all(np.array_equal(getattr(self, key), getattr(other, key)) for key in keys)


def solve(
    y: ArrayLike | FilePath,
    matrix: Any = None,
    *,
    design: Design | FilePath | None = None,
    operator: str | tuple[str, ArrayLike | FilePath] | None = None,
    channel: ChannelLike,
    prior: Input | None = None,
    basis: str | None = None,
    shape: Shape | None = None,
    joint: bool = False,
    intercept: bool = False,
    weights: ArrayLike | FilePath | None = None,
    method: str = "auto",
    start: ArrayLike | FilePath | None = None,
    time_limit: float | None = None,
    max_iterations: int | None = None,
    tolerance: float | None = None,
    plain: bool = False,
    seed: int = 0,
    threads: int | None = None,
    progress: bool = False,
    callback: Callable[[Iterate], object] | None = None,
) -> Solution:
    """Recover x from the measurements `y` of a `matrix`, a `design` or an `operator`.

    `matrix` is an array, a SciPy sparse matrix, a `LinearOperator` or a file. A contiguous array of single
    or double precision is used in place. `noise-var`, `p`, `mean` and `var` are learned where the specs
    leave them out, and so is a mixture if there is no `prior`; `prior` may also be a denoiser.
    With `basis`, the prior is that of the signal's coefficients. `shape` makes the estimate a picture, in
    colour if it ends in 3; with no prior, the better of "picture" and the mixture is then taken.
    `operator` is ("fourier", mask), ("diffraction", masks), ("blur", kernel) or ("pixels", mask).
    A table with one y in each column, or else in each row, gives estimates that are laid out likewise.
    With `joint`, their signals have one support.
    `intercept` adds an unknown constant to Ax, and `weights` says how much each measurement counts.
    `method` is "auto", "gamp", "vamp" or "sampler". `start` is a first guess. After `time_limit` seconds the
    best estimate so far is returned. `callback` gets an `Iterate` at each iteration, and may raise to stop.

    Warns with `DoubtWarning` unless the status is "converged".
    """
    if sum(given is not None for given in (matrix, design, operator)) != 1:
        raise TypeError("solve needs either matrix or design, or else operator")
    given = matrix if isinstance(matrix, Design) else design
    sides, colour = check.sides_and_colour(shape)
    sensor: object
    if operator is not None:
        sensor, entries = native_instrument(operator, sides), 0
    elif isinstance(matrix, str | os.PathLike):
        sensor, entries = (
            _native.MatrixFile(matrix),
            os.path.getsize(matrix) if os.path.isfile(matrix) else LARGE + 1,
        )
    else:
        sensor, entries = native_matrix(matrix) if given is None else (native_source(given), 0)
    known = {
        "prior": None if prior is None else native_input("prior", prior),
        "channel": model("channel", channel),
        "basis": check.optional_spec("basis", basis),
        "shape": sides,
        "colour": colour,
        "joint": bool(joint),
        "start": None if start is None else check.doubles("the start", check.load(start)),
        "intercept": bool(intercept),
        "weights": check.weights(weights),
        "time_limit": check.optional_number("time_limit", time_limit),
    }
    measurements = y if isinstance(y, str | os.PathLike) else check.results(y)
    options = check.iteration(method, max_iterations, tolerance, plain, seed)
    runner = check.runner(threads, progress)
    tell = None if callback is None else lambda *state: callback(Iterate(*state))

    def run(runner: check.Runner) -> tuple[list[Any], int | None]:
        return _native.solve(runner, measurements, sensor, known, options, tell)

    (fields, *arrays), axis = run_aside(run, runner) if entries > LARGE else run(runner)
    if axis is not None:
        fields["runs"] = [
            Solution(run, *(_part(array, arrays[0], axis, index) for array in arrays))
            for index, run in enumerate(fields["runs"])
        ]
    solution = Solution(fields, *arrays)
    if solution.status != "converged":
        warnings.warn(f"{solution.status}: {solution.doubt}", DoubtWarning, stacklevel=2)
    return solution


def _part(array: NDArray[Any] | None, estimates: NDArray[Any], axis: int, index: int) -> Any:
    """One run's part of a table's results. An array with an axis of atoms has the runs along its first."""
    return (
        None if array is None else np.moveaxis(array, axis if array.ndim == estimates.ndim else 0, 0)[index]
    )


class Demo(Drawn):
    """How an iid and a coupled design did on one picture."""

    n: int
    delta: float
    designs: tuple[dict[str, Any], ...]


def demo(*, out: FilePath | None = None, seed: int = 0, threads: int | None = None) -> Demo:
    """Recover a picture without its phase through two designs, and draw both to `out` if it is given."""
    return Demo(*_native.demo(check.runner(threads), check.count("seed", seed), out))
