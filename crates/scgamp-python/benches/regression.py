"""Prints the figures of docs/regression.md.

Give it .npz files, each with features `X`, targets `y` and, if they are to be kept, folds `fold`. Whole
targets are classes. scikit-learn's own tables are always run. A file with no `y` holds genotypes, on which
traits are simulated.
"""

import sys
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from sklearn import datasets
from sklearn.base import clone, is_classifier
from sklearn.linear_model import HuberRegressor, LassoCV, LogisticRegressionCV, RidgeCV
from sklearn.metrics import log_loss, r2_score
from sklearn.preprocessing import PolynomialFeatures, scale

from scgamp.sklearn import SparseBayesClassifier, SparseBayesRegressor


def tables() -> Iterator[tuple[str, dict[str, np.ndarray]]]:
    for name, degree in [("diabetes", 1), ("diabetes", 3), ("breast_cancer", 1), ("digits", 1)]:
        features, targets = getattr(datasets, f"load_{name}")(return_X_y=True)
        terms = PolynomialFeatures(degree, include_bias=False).fit_transform(scale(features))
        yield f"{name}, degree {degree}", {"X": scale(terms), "y": targets}
    for path in map(Path, sys.argv[1:]):
        yield path.stem, dict(np.load(path))


def cross_validate(model: Any, table: dict[str, np.ndarray], taught: np.ndarray) -> tuple[np.ndarray, float]:
    """Each row's prediction from the other folds, and the seconds of a fit."""
    features, folds = table["X"].astype(float), table.get("fold", np.arange(len(taught)) % 5)
    rows, parts, seconds = [], [], []
    for fold in np.unique(folds):
        start, test = time.perf_counter(), folds == fold
        fitted = clone(model).fit(features[~test], taught[~test])
        seconds.append(time.perf_counter() - start)
        rows += list(np.flatnonzero(test))
        if is_classifier(model):
            parts.append(fitted.predict_proba(features[test]))
        elif isinstance(model, SparseBayesRegressor):
            parts.append(np.transpose(fitted.predict(features[test], return_std=True)))
        else:
            parts.append(fitted.predict(features[test])[:, None])
    return np.concatenate(parts)[np.argsort(rows)], float(np.mean(seconds))


def compare(table: dict[str, np.ndarray]) -> Iterator[str]:
    y = table["y"]
    if y.dtype.kind == "i":
        for model in [SparseBayesClassifier(), LogisticRegressionCV(scoring="neg_log_loss", max_iter=500)]:
            chances, seconds = cross_validate(model, table, y)
            yield f"{type(model).__name__} {log_loss(y, chances):.4f} in {seconds:.2f} s"
        return
    lasso = LassoCV(alphas=30, eps=0.01 if table["X"].shape[1] > 1000 else 0.001, cv=3)
    for model in [SparseBayesRegressor(), lasso, RidgeCV(np.logspace(-6, 7, 40))]:
        made, seconds = cross_validate(model, table, y)
        yield f"{type(model).__name__} {1 - r2_score(y, made[:, 0]):.4f} in {seconds:.2f} s"
        if made.shape[1] > 1:
            yield f"covers {np.mean(abs(made[:, 0] - y) < 1.96 * made[:, 1]):.3f}"
    rng = np.random.default_rng(0)
    spoiled = y + 10 * y.std() * rng.standard_normal(y.size) * (rng.permutation(y.size) < 0.05 * y.size)
    for model in [SparseBayesRegressor(), HuberRegressor()]:
        made = cross_validate(model, table, spoiled)[0]
        yield f"with outliers, {type(model).__name__} has R² {r2_score(y, made[:, 0]):.3f}"


def calibration(markers: np.ndarray) -> Iterator[str]:
    """For traits with 1 to 25 causal markers: how often the markers of each chance are causal."""
    rng, chances, effects = np.random.default_rng(0), [], []
    for causal, share in [(1, 0.1), (3, 0.3), (5, 0.8), (10, 0.5), (25, 0.6)] * 40:
        effects.append(rng.standard_normal(markers.shape[1]) * (rng.permutation(markers.shape[1]) < causal))
        z = markers @ effects[-1]
        trait = z + z.std() * np.sqrt(1 / share - 1) * rng.standard_normal(z.size)
        chances.append(SparseBayesRegressor().fit(markers, trait).inclusion_probabilities_)
    for centre, reach in [(0.1, 0.05), (0.5, 0.1), (0.9, 0.07)]:
        near = abs(np.array(chances) - centre) < reach
        mean, hits = np.mean(chances, where=near), np.mean(np.array(effects) != 0, where=near)
        yield f"{near.sum()} with a chance of {mean:.3f} were causal in {hits:.3f}"


def pure_noise() -> str:
    rng, covered = np.random.default_rng(0), []
    for _ in range(40):
        features, y = rng.standard_normal((350, 1500)), rng.standard_normal(350)
        mean, deviation = SparseBayesRegressor().fit(features[:50], y[:50]).predict(features[50:], True)
        covered.append(abs(mean - y[50:]) < 1.96 * deviation)
    return f"pure noise, (50, 1500): covers {np.mean(covered):.3f}"


def linked_markers() -> Iterator[str]:
    """1,500 people and 10,000 markers in linked runs of 50, of which 100 explain half of a trait."""
    rng = np.random.default_rng(0)
    liabilities = rng.standard_normal((50, 2, 2000, 200))
    for place in range(1, 50):
        liabilities[place] = 0.98 * liabilities[place - 1] + np.sqrt(1 - 0.98**2) * liabilities[place]
    alleles = liabilities > rng.uniform(0, 1.5, (50, 1, 1, 200))
    markers = alleles.sum(axis=1, dtype=float).transpose(1, 2, 0).reshape(2000, -1)
    z = markers[:, rng.permutation(10_000)[:100]] @ rng.standard_normal(100)
    trait = z + z.std() * rng.standard_normal(2000)
    for model in [SparseBayesRegressor(), LassoCV(alphas=30, eps=0.01, cv=3)]:
        start = time.perf_counter()
        model.fit(markers[:1500], trait[:1500])
        seconds, score = time.perf_counter() - start, model.score(markers[1500:], trait[1500:])
        yield f"{type(model).__name__} has R² {score:.3f} in {seconds:.1f} s"


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for name, table in tables():
        lines = compare(table) if "y" in table else calibration(table["X"].astype(float))
        print(f"{name}, {table['X'].shape}:", "; ".join(lines), flush=True)
    print(pure_noise())
    print("linked markers:", "; ".join(linked_markers()))
