"""Regression and classification on a table of features."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _arguments as check
from . import _native
from ._arguments import FilePath, Floats
from ._denoiser import Input, native_input
from ._interrupt import run_aside
from ._matrix import native_matrix
from ._results import Result
from ._solve import LARGE, DoubtWarning


class Fit(Result):
    """What `regress` found. It has the keys of a `Solution`, and `runs` for several targets or classes.

    Each array has one row for each target, or for each of three or more classes, and else just one row.
    """

    coefficients: Floats
    intercepts: Floats
    variances: Floats
    """The posterior variance of each coefficient."""
    probabilities: Floats | None
    """Each feature's chance of an effect of its own."""
    noise: Floats
    """The variance of each target's noise, outliers included."""
    units: Floats
    """What each class's output is divided by before they are compared."""
    classes: NDArray[Any] | None
    status: str
    doubt: str | None
    runs: list[dict[str, Any]] | None = None

    def __init__(self, fields: dict[str, Any], arrays: dict[str, Any], classes: NDArray[Any] | None) -> None:
        super().__init__(fields)
        self.variances, self.probabilities = arrays.pop("variances"), arrays.pop("probabilities")
        self.coefficients, self.intercepts = arrays["coefficients"][:, :-1], arrays["coefficients"][:, -1]
        self.noise, self.units, self.classes, self._model = arrays["noise"], arrays["units"], classes, arrays

    def _forecast(self, features: Any, wanted: str, threads: int | None) -> Floats:
        runner = None if threads is None else check.runner(threads)
        return _native.forecast(runner, self._model, native_matrix(check.load(features))[0], wanted)

    def means(self, features: Any, threads: int | None = None) -> Floats:
        """The posterior mean of each target, in one row for each row of `features`."""
        return self._forecast(features, "means", threads)

    def deviations(self, features: Any, threads: int | None = None) -> Floats:
        """Likewise its standard deviation, from the noise and the coefficients' joint error."""
        return np.sqrt(self._forecast(features, "variances", threads))

    def scores(self, features: Any, threads: int | None = None) -> Floats:
        """Likewise each class's score, in deviations. Of two classes it is the second's."""
        return self._forecast(features, "scores", threads)

    def chances(self, features: Any, threads: int | None = None) -> Floats:
        """Likewise the chance of each class."""
        return self._forecast(features, "chances", threads)


def fit(
    y: NDArray[Any],
    features: Any,
    classes: bool,
    known: dict[str, Any],
    options: dict[str, Any],
    runner: check.Runner,
) -> Fit:
    """`regress` on checked arguments, with no warning."""
    matrix, entries = native_matrix(features)
    names = None
    if classes:
        if y.ndim > 1 and y.size not in y.shape:
            raise ValueError(f"y must hold one label for each row, but has the shape {y.shape}")
        if (y != y).any():
            raise ValueError("a label in y is missing")
        names, labels = np.unique(y.ravel(), return_inverse=True)
        targets = labels.astype(np.uintp)
    elif y.ndim not in (1, 2) or np.iscomplexobj(y):
        raise ValueError("y must be real, with one target or a column for each")
    else:
        targets = check.doubles("y", y[:, None] if y.ndim == 1 else y)

    def run(runner: check.Runner) -> tuple[dict[str, Any], dict[str, Any]]:
        return _native.regress(runner, targets, matrix, known, options)

    return Fit(*(run_aside(run, runner) if entries > LARGE else run(runner)), names)


def regress(
    y: ArrayLike | FilePath,
    matrix: Any,
    *,
    classes: bool = False,
    prior: Input | None = None,
    noise_var: float | None = None,
    intercept: bool = True,
    weights: ArrayLike | FilePath | None = None,
    method: str = "auto",
    max_iterations: int | None = None,
    tolerance: float | None = None,
    plain: bool = False,
    seed: int = 0,
    threads: int | None = None,
    progress: bool = False,
) -> Fit:
    """Fit a linear model of the targets `y`, or with `classes` of its labels, to the rows of `matrix`.

    Nothing needs tuning: the default prior spans sparse and dense effects, and outliers are allowed for
    where the evidence is for them. Warns with `DoubtWarning` unless the status is "converged".
    """
    known = {
        "prior": None if prior is None else native_input("prior", prior),
        "noise_var": check.optional_number("noise_var", noise_var),
        "intercept": bool(intercept),
        "weights": check.weights(weights),
    }
    options = check.iteration(method, max_iterations, tolerance, plain, seed)
    values = np.asarray(check.load(y)) if classes else check.numeric("y", check.load(y))
    result = fit(values, check.load(matrix), classes, known, options, check.runner(threads, progress))
    if result.status != "converged":
        warnings.warn(f"{result.status}: {result.doubt}", DoubtWarning, stacklevel=2)
    return result
