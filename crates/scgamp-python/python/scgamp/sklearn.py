"""Bayesian regression and classification with no tuning, as scikit-learn estimators.

They need the extra `scgamp[sklearn]`. One fit averages over sparse and dense effects, their size and the
noise, so nothing is cross-validated.
"""

from __future__ import annotations

import numbers
import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

try:
    from joblib import effective_n_jobs
    from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.utils import check_array, check_random_state
    from sklearn.utils.class_weight import compute_class_weight
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(
        "scgamp.sklearn needs scikit-learn 1.6 or later: pip install -U scikit-learn"
    ) from error

from . import _arguments as check
from ._arguments import Floats
from ._denoiser import native_input
from ._regress import fit

__all__ = ["SparseBayesClassifier", "SparseBayesRegressor"]

_FEATURES: dict[str, Any] = {"accept_sparse": ["csr", "csc"], "dtype": [np.float64, np.float32]}


def _weights(sample_weight: ArrayLike | None, rows: int) -> Floats:
    given = 1.0 if sample_weight is None else sample_weight
    weights: Floats = check_array(
        np.full(rows, given) if isinstance(given, numbers.Real) else given,
        ensure_2d=False,
        dtype=np.float64,
        input_name="sample_weight",
    )
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight has the shape {weights.shape}, but there are {rows} samples")
    if (weights < 0).any():
        raise ValueError("Negative values in data passed to `sample_weight`")
    return weights


def _weighty(weights: Floats, *arrays: Any) -> tuple[Any, ...]:
    """The weights and the arrays, without the rows of weight 0."""
    if not weights.any():
        raise ValueError("every sample weight is zero")
    rows = np.flatnonzero(weights)
    return tuple(array if rows.size == weights.size else array[rows] for array in (weights, *arrays))


class _SparseBayes(BaseEstimator):  # type: ignore[misc]
    """A linear model whose coefficients are posterior means."""

    def __init__(
        self,
        prior: str | None = None,
        *,
        noise_var: float | None = None,
        fit_intercept: bool = True,
        max_iter: int | None = None,
        tol: float = 1e-4,
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.prior = prior
        self.noise_var = noise_var
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _threads(self) -> int | None:
        return None if self.n_jobs is None else int(effective_n_jobs(self.n_jobs))

    def _fit(self, weights: Floats, features: Any, y: NDArray[Any], classes: bool, is_flat: bool) -> None:
        seed = self.random_state
        if not isinstance(seed, numbers.Integral):
            seed = check_random_state(seed).randint(2**31)
        known = {
            "prior": None if self.prior is None else native_input("prior", self.prior),
            "noise_var": check.optional_number("noise_var", self.noise_var),
            "intercept": bool(self.fit_intercept),
            "weights": weights,
        }
        options = check.iteration("auto", self.max_iter, self.tol, False, int(seed))
        self.fit_ = found = fit(y, features, classes, known, options, check.runner(self._threads()))
        runs = found.runs or [found.to_dict()]

        def shaped(rows: Any) -> Any:
            return rows[0] if is_flat and rows is not None else rows

        self.coef_, self.intercept_ = shaped(found.coefficients), shaped(found.intercepts)
        self.coef_variances_, self.noise_var_ = shaped(found.variances), shaped(found.noise)
        self.inclusion_probabilities_ = shaped(found.probabilities)
        self.prior_, self.channel_ = (shaped([run[key] for run in runs]) for key in ("prior", "channel"))
        self.n_iter_ = shaped(np.array([run["iterations"] for run in runs]))
        if found.classes is not None:
            names = [f" for class {label!r}" for label in found.classes[-len(runs) :].tolist()]
        else:
            names = [""] if is_flat else [f" for output {index}" for index in range(len(runs))]
        for name, run in zip(names, runs, strict=True):
            if run["status"] != "converged":
                message = (
                    f"{type(self).__name__} cannot vouch for its fit{name}: {self._cause(run['status'])}"
                )
                warnings.warn(message, ConvergenceWarning, stacklevel=3)

    def _cause(self, status: str) -> str:
        stated = [name for name in ("noise_var", "prior") if getattr(self, name) is not None]
        advice = f"; leave out {' and '.join(stated)}, to let the data decide" if stated else ""
        if status == "model-mismatch" and stated:
            return "y does not fit the model" + advice
        if status == "model-mismatch":
            return "the features predict held-out samples no better than chance"
        if status == "iteration-limit" and self.max_iter is not None:
            return f"it had not settled after max_iter={self.max_iter} iterations"
        return "it did not settle" + (advice or "; try fewer features, or standardise them")

    def _features(self, X: ArrayLike) -> Any:
        check_is_fitted(self)
        return validate_data(self, X, reset=False, **_FEATURES)


class SparseBayesRegressor(MultiOutputMixin, RegressorMixin, _SparseBayes):  # type: ignore[misc]
    """Linear regression that spans sparse and dense effects, and copes with outliers.

    Parameters
    ----------
    prior : str or None
        The law of a coefficient, as a spec. What it leaves out is learned. `None` is "spike-slab".
    noise_var : float or None
        The variance of the noise; `None` learns it.
    fit_intercept : bool
    max_iter : int or None
    tol : float
        Message passing stops once an iteration moves less than this share of the error.
    random_state : int, RandomState or None
    n_jobs : int or None
        The threads; `None` uses every core. The result does not depend on it.

    Attributes
    ----------
    coef_, coef_variances_ : ndarray of shape (n_features,)
        The posterior mean and variance of each coefficient.
    inclusion_probabilities_ : ndarray of shape (n_features,) or None
        Each feature's chance of an effect of its own; `None` if the prior has no atom or spike at 0.
    intercept_, noise_var_ : float
    prior_, channel_ : str
        The model, with what was learned. The channel is "outliers" where the evidence is for them.
    n_iter_ : int
    fit_ : scgamp.Fit

    With several outputs, each has one row or entry of these.
    """

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> SparseBayesRegressor:
        """Find the posterior of the coefficients. Whole weights count copies, and any others give ratios."""
        features, targets = validate_data(
            self, X, y, y_numeric=True, multi_output=True, ensure_min_samples=2, **_FEATURES
        )
        weights, features, targets = _weighty(_weights(sample_weight, targets.shape[0]), features, targets)
        self._fit(weights, features, targets, classes=False, is_flat=targets.ndim == 1)
        return self

    def predict(self, X: ArrayLike, return_std: bool = False) -> Any:
        """The posterior mean of each target, and with `return_std` its standard deviation too."""
        features = self._features(X)
        columns = 0 if self.coef_.ndim == 1 else slice(None)
        mean = features @ self.coef_.T + self.intercept_
        return (mean, self.fit_.deviations(features, self._threads())[:, columns]) if return_std else mean


class SparseBayesClassifier(ClassifierMixin, _SparseBayes):  # type: ignore[misc]
    """Probit classification that spans sparse and dense effects, with calibrated probabilities.

    The parameters and attributes are those of `SparseBayesRegressor`, with one row or entry for each class,
    or just one for two classes. The noise is added before the classes are compared.

    Parameters
    ----------
    class_weight : dict, "balanced" or None
    """

    def __init__(
        self,
        prior: str | None = None,
        *,
        noise_var: float | None = None,
        fit_intercept: bool = True,
        class_weight: dict[Any, float] | str | None = None,
        max_iter: int | None = None,
        tol: float = 1e-4,
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            prior,
            noise_var=noise_var,
            fit_intercept=fit_intercept,
            max_iter=max_iter,
            tol=tol,
            random_state=random_state,
            n_jobs=n_jobs,
        )
        self.class_weight = class_weight

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> SparseBayesClassifier:
        """Find the posterior of the coefficients. Whole weights count copies, and any others give ratios."""
        features, labels = validate_data(self, X, y, **_FEATURES)
        check_classification_targets(labels)
        weights, features, labels = _weighty(_weights(sample_weight, labels.size), features, labels)
        if self.class_weight is not None:
            classes, codes = np.unique(labels, return_inverse=True)
            if self.class_weight == "balanced":
                factors = weights.sum() / (classes.size * np.bincount(codes, weights))
            else:
                factors = compute_class_weight(self.class_weight, classes=classes, y=labels)
            weights, features, labels = _weighty(weights * factors[codes], features, labels)
        self._fit(weights, features, labels, classes=True, is_flat=False)
        self.classes_: Any = self.fit_.classes
        return self

    def decision_function(self, X: ArrayLike) -> NDArray[Any]:
        """Each model's output in units of the posterior standard deviation."""
        features = self._features(X)
        scores = self.fit_.scores(features, self._threads())
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict_proba(self, X: ArrayLike) -> NDArray[Any]:
        """The posterior probability of each class."""
        features = self._features(X)
        return self.fit_.chances(features, self._threads())

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The most probable class."""
        features = self._features(X)
        outputs = (features @ self.coef_.T + self.intercept_) / self.fit_.units
        labels: NDArray[Any] = self.classes_[
            (outputs[:, 0] > 0).astype(int) if outputs.shape[1] == 1 else outputs.argmax(axis=1)
        ]
        return labels
