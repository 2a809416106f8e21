"""Sparse Bayesian regression and classification, as scikit-learn estimators.

They need the extra `scgamp[sklearn]`. The sparsity, the size of the coefficients and the noise are learned
in one run of the solver, so nothing is cross-validated. All coefficients share one prior: as for the
lasso, standardise features whose units differ.
"""

from __future__ import annotations

import numbers
import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

try:
    from scipy import sparse
    from scipy.sparse.linalg import LinearOperator
    from scipy.special import log_ndtr, softmax
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.utils import check_random_state
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.sparsefuncs import mean_variance_axis
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(
        "scgamp.sklearn needs scikit-learn 1.6 or later: pip install -U scikit-learn"
    ) from error

from ._arguments import Floats, number
from ._solve import DoubtWarning, Solution, solve

__all__ = ["SparseBayesClassifier", "SparseBayesRegressor"]

_FEATURES: dict[str, Any] = {"accept_sparse": ["csr", "csc"], "dtype": [np.float64, np.float32]}


def _column_variances(X: Any) -> Floats:
    variances: Floats = mean_variance_axis(X, 0)[1] if sparse.issparse(X) else X.var(axis=0)
    return variances


def _centred(X: Any, means: Floats, constant: float | None = None) -> Any:
    """X less its column means, and with a last column of `constant`. A sparse X is not filled in."""
    m, n = X.shape
    extra = [] if constant is None else [constant]
    if not sparse.issparse(X):
        matrix = np.empty((m, n + len(extra)), X.dtype, order="F" if X.flags.f_contiguous else "C")
        np.subtract(X, means, out=matrix[:, :n])
        matrix[:, n:] = extra
        return matrix
    row = np.r_[-means, extra]
    return LinearOperator(
        (m, row.size),
        matvec=lambda x: X @ x[:n] + row @ x,
        rmatvec=lambda s: np.r_[X.T @ s, np.zeros(len(extra))] + row * s.sum(),
        dtype=np.float64,
    )


def _noise_var(solution: Solution) -> float:
    return float(solution.channel.partition("noise-var=")[2])


class _SparseBayes(BaseEstimator):  # type: ignore[misc]
    """A linear model whose coefficients are posterior means."""

    def __init__(
        self,
        prior: str | None = "bernoulli-gaussian:mean=0",
        *,
        noise_var: float | None = None,
        fit_intercept: bool = True,
        max_iter: int | None = None,
        tol: float = 1e-4,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.prior = prior
        self.noise_var = noise_var
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _solve(self, matrix: Any, y: Floats, channel: str) -> Solution:
        if self.noise_var is not None:
            channel += f":noise-var={number('noise_var', self.noise_var)}"
        seed = self.random_state
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DoubtWarning)
            solution = solve(
                y,
                matrix,
                prior=self.prior,
                channel=channel,
                max_iterations=self.max_iter,
                tolerance=self.tol,
                seed=int(
                    seed if isinstance(seed, numbers.Integral) else check_random_state(seed).randint(2**31)
                ),
            )
        if solution.status != "converged":
            warnings.warn(f"{solution.status}: {solution.doubt}", ConvergenceWarning, stacklevel=3)
        return solution

    def _means(self, X: Any) -> Floats:
        if not self.fit_intercept:
            return np.zeros(X.shape[1])
        return np.asarray(X.sum(axis=0, dtype=np.float64) / X.shape[0]).ravel()

    def _is_blank(self, values: Any) -> bool:
        """Whether nothing is left of `values` once the intercept, if there is one, is taken out."""
        axis = 0 if self.fit_intercept else None
        spread = (values.max(axis=axis) - values.min(axis=axis)).max()
        return bool(spread == 0 and (self.fit_intercept or values.max() == 0))

    def _features(self, X: ArrayLike) -> Any:
        check_is_fitted(self)
        return validate_data(self, X, reset=False, **_FEATURES)

    def _output_variance(self, X: Any) -> Any:
        """The noise, plus what the coefficients' own uncertainty adds if they are taken as independent."""
        variances, means = self.coef_variances_.T, self.feature_means_
        if sparse.issparse(X):
            spread = X.multiply(X) @ variances - 2 * (X @ (means * variances.T).T) + means**2 @ variances
        else:
            spread = np.square(X - means) @ variances
        return np.maximum(spread, 0) + self.noise_var_


class SparseBayesRegressor(RegressorMixin, _SparseBayes):  # type: ignore[misc]
    """Linear regression with a sparse prior.

    Parameters
    ----------
    prior : str or None
        The law of a coefficient, as a spec. What it leaves out is learned; `None` learns a mixture.
    noise_var : float or None
        The variance of the noise; `None` learns it.
    fit_intercept : bool
    max_iter : int or None
    tol : float
        The solver stops once an iteration moves less than this share of the error.
    random_state : int, RandomState or None

    Attributes
    ----------
    coef_, coef_variances_ : ndarray of shape (n_features,)
        The posterior mean and variance of each coefficient.
    intercept_, noise_var_ : float
    prior_ : str
        The prior, with what was learned.
    n_iter_ : int
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> SparseBayesRegressor:
        """Find the posterior of the coefficients."""
        features, targets = validate_data(self, X, y, y_numeric=True, ensure_min_samples=2, **_FEATURES)
        targets, means = targets.astype(np.float64), self._means(features)
        level = targets.mean() if self.fit_intercept else 0.0
        if self._is_blank(features) or self._is_blank(targets):
            # There is no scale to learn a prior from.
            self.coef_, self.coef_variances_ = np.zeros_like(means), np.zeros_like(means)
            self.prior_, self.noise_var_, self.n_iter_ = self.prior, float(np.mean((targets - level) ** 2)), 0
        else:
            solution = self._solve(
                _centred(features, means) if self.fit_intercept else features, targets - level, "linear"
            )
            self.coef_, self.coef_variances_ = solution.estimate, solution.variances
            self.prior_, self.noise_var_, self.n_iter_ = (
                solution.prior,
                _noise_var(solution),
                solution.iterations,
            )
        self.feature_means_, self.intercept_ = means, float(level - means @ self.coef_)
        return self

    def predict(self, X: ArrayLike, return_std: bool = False) -> Any:
        """The posterior mean of each target, and with `return_std` its standard deviation too."""
        features = self._features(X)
        mean = features @ self.coef_ + self.intercept_
        return (mean, np.sqrt(self._output_variance(features))) if return_std else mean


class SparseBayesClassifier(ClassifierMixin, _SparseBayes):  # type: ignore[misc]
    """Probit classification with a sparse prior; with more than two classes, each against the rest.

    The parameters and attributes are those of `SparseBayesRegressor`, with one row or entry for each model.
    The noise is added before the sign is taken.
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> SparseBayesClassifier:
        """Find the posterior of the coefficients."""
        features, labels = validate_data(self, X, y, **_FEATURES)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("y holds only one class, and a classifier needs at least two")
        matrix, n, means, constant = features, features.shape[1], self._means(features), 0.0
        if self.fit_intercept:
            # The intercept shares the coefficients' prior, so its column is as large as a typical one.
            constant = 1.0 if self._is_blank(features) else float(np.sqrt(_column_variances(features).mean()))
            matrix = _centred(features, means, constant)
        positives = range(len(self.classes_)) if len(self.classes_) > 2 else [1]
        solutions = [self._solve(matrix, np.where(codes == code, 1.0, -1.0), "sign") for code in positives]
        self.coef_ = np.array([solution.estimate[:n] for solution in solutions])
        self.coef_variances_ = np.array([solution.variances[:n] for solution in solutions])
        self.feature_means_ = means
        self.intercept_ = (
            constant * np.array([solution.estimate[-1] for solution in solutions]) - self.coef_ @ means
        )
        self.prior_ = [solution.prior for solution in solutions]
        self.noise_var_ = np.array([_noise_var(solution) for solution in solutions])
        self.n_iter_ = np.array([solution.iterations for solution in solutions])
        return self

    def decision_function(self, X: ArrayLike) -> NDArray[Any]:
        """Each model's output in units of its posterior standard deviation."""
        features = self._features(X)
        deviation = np.sqrt(np.maximum(self._output_variance(features), np.finfo(float).tiny))
        scores: NDArray[Any] = (features @ self.coef_.T + self.intercept_) / deviation
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict_proba(self, X: ArrayLike) -> NDArray[Any]:
        """The posterior probability of each class."""
        scores = np.clip(self.decision_function(X), -1e100, 1e100)
        chances: NDArray[Any] = softmax(
            log_ndtr(np.c_[-scores, scores] if scores.ndim == 1 else scores), axis=1
        )
        return chances

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The most probable class."""
        scores = self.decision_function(X)
        labels: NDArray[Any] = self.classes_[
            (scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)
        ]
        return labels
