import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn import datasets
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LassoCV, LogisticRegression, RidgeCV
from sklearn.metrics import log_loss
from sklearn.preprocessing import PolynomialFeatures, scale
from sklearn.utils.estimator_checks import check_estimator

import scgamp
from scgamp.sklearn import SparseBayesClassifier, SparseBayesRegressor


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", [SparseBayesRegressor(), SparseBayesClassifier()])
def test_scikit_learns_checks(estimator):
    check_estimator(estimator)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_regression_beats_the_lasso_and_knows_its_error(form, sparse_problem):
    matrix, x, y = sparse_problem
    features, targets = matrix + 0.1, y + 0.1 * x.sum() + 7
    ours = SparseBayesRegressor().fit(form(features), targets)
    lasso = LassoCV(cv=3).fit(features, targets)
    assert np.mean((ours.coef_ - x) ** 2) < 0.5 * np.mean((lasso.coef_ - x) ** 2)

    rng = np.random.default_rng(1)
    fresh = rng.standard_normal((1000, 600)) / np.sqrt(300) + 0.1
    mean, deviation = ours.predict(form(fresh), return_std=True)
    misses = (mean - (fresh @ x + 7 + 0.01 * rng.standard_normal(1000))) / deviation
    assert 0.7 < np.sqrt(np.mean(misses**2)) < 1.4


def test_classification_beats_a_dense_model_and_is_calibrated():
    rng = np.random.default_rng(0)
    features, x = rng.standard_normal((3600, 500)), np.r_[rng.standard_normal(15), np.zeros(485)]
    labels = np.where(features @ x + 2 + rng.standard_normal(3600) > 0, "yes", "no")
    train, test = (features[:600], labels[:600]), (features[600:], labels[600:])
    ours = SparseBayesClassifier().fit(*train)
    assert ours.score(*test) > LogisticRegression().fit(*train).score(*test) + 0.05
    assert ours.predict_proba(test[0]).max(axis=1).mean() == pytest.approx(ours.score(*test), abs=0.04)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_constant_features_or_targets_leave_only_the_intercept(form):
    varied = np.random.default_rng(0).standard_normal((30, 3))
    for features, targets in [(varied, np.full(30, 0.1)), (np.full((30, 3), 0.1), varied[:, 0])]:
        fitted = SparseBayesRegressor().fit(form(features), targets)
        assert np.allclose(fitted.predict(varied), targets.mean())


def linked(rng, rows, columns, lean=0.97):
    features = rng.standard_normal((rows, columns))
    for column in range(1, columns):
        features[:, column] = lean * features[:, column - 1] + np.sqrt(1 - lean**2) * features[:, column]
    return features


@pytest.mark.parametrize("active", [4, 300])
def test_one_fit_matches_the_better_of_lasso_and_ridge(active):
    rng = np.random.default_rng(active)
    features = linked(rng, 2200, 300, 0.8)
    effect = features[:, rng.permutation(300)[:active]] @ rng.standard_normal(active)
    targets = effect + 0.5 * effect.std() * rng.standard_normal(2200)
    models = [SparseBayesRegressor(), LassoCV(cv=3, eps=0.01), RidgeCV(np.logspace(-2, 5, 20))]
    ours, *peers = (
        np.mean((model.fit(features[:200], targets[:200]).predict(features[200:]) - targets[200:]) ** 2)
        for model in models
    )
    assert ours < 1.1 * min(peers)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("prior", [None, "gaussian", "laplace"])
def test_intervals_allow_for_correlated_coefficients(prior):
    rng = np.random.default_rng(0)
    features = linked(rng, 2150, 100)
    targets = features @ rng.standard_normal(100) + rng.standard_normal(2150)
    fitted = SparseBayesRegressor(prior).fit(features[:150], targets[:150])
    mean, deviation = fitted.predict(features[150:], return_std=True)
    # The noise's deviation is known to a tenth from the 50 rows that the fit leaves.
    assert 0.7 < np.std((mean - targets[150:]) / deviation) < 1.4


def test_intervals_cover_pure_noise():
    rng, covered = np.random.default_rng(0), []
    for _ in range(10):
        features, targets = rng.standard_normal((250, 1500)), rng.standard_normal(250)
        fitted = SparseBayesRegressor().fit(features[:50], targets[:50])
        mean, deviation = fitted.predict(features[50:], return_std=True)
        covered.append(abs(mean - targets[50:]) < 1.96 * deviation)
    assert 0.9 < np.mean(covered) < 0.98


def test_inclusion_probabilities_are_calibrated_on_linked_features():
    rng = np.random.default_rng(0)
    features, chances, causal = linked(rng, 150, 200, 0.99), [], []
    for _ in range(60):
        effects = rng.standard_normal(200) * (rng.permutation(200) < 3)
        fitted = SparseBayesRegressor().fit(features, features @ effects + 0.5 * rng.standard_normal(150))
        chances += list(fitted.inclusion_probabilities_)
        causal += list(effects != 0)
    chances, causal = np.array(chances), np.array(causal)
    for low, high in [(0.05, 0.3), (0.3, 0.7), (0.7, 0.99)]:
        some = (low < chances) & (chances < high)
        deviation = np.sqrt(np.sum(chances[some] * (1 - chances[some])))
        assert abs(causal[some].sum() - chances[some].sum()) < 4 * deviation


@pytest.mark.parametrize("size", [10, 1e6])
@pytest.mark.parametrize("degree", [1, 3])
def test_outliers_cost_little(size, degree):
    features, targets = datasets.load_diabetes(return_X_y=True)
    features = scale(PolynomialFeatures(degree, include_bias=False).fit_transform(features))
    spoiled = targets + size * targets.std() * (np.arange(len(targets)) % 20 == 0)
    clean, robust = (SparseBayesRegressor().fit(features[:300], y[:300]) for y in (targets, spoiled))
    assert clean.channel_.startswith("linear") and robust.channel_.startswith("outliers")
    assert robust.score(features[300:], targets[300:]) > clean.score(features[300:], targets[300:]) - 0.02


def test_units_of_the_features_do_not_matter():
    features, targets = datasets.load_diabetes(return_X_y=True)
    uneven = features * np.logspace(-4, 4, 10) + 1000
    plain, other = (SparseBayesRegressor().fit(table, targets).predict(table) for table in (features, uneven))
    assert np.std(plain - other) < 0.05 * targets.std()


def test_ten_classes_get_calibrated_chances():
    features, labels = datasets.load_digits(return_X_y=True)
    features, test = scale(features), np.arange(len(labels)) % 3 == 0
    ours = SparseBayesClassifier().fit(features[~test], labels[~test])
    peer = LogisticRegression(max_iter=500).fit(features[~test], labels[~test])
    chances = ours.predict_proba(features[test])
    assert log_loss(labels[test], chances) < 1.25 * log_loss(labels[test], peer.predict_proba(features[test]))
    sure = chances.max(axis=1)
    right = chances.argmax(axis=1) == labels[test]
    assert abs(right.sum() - sure.sum()) < 4 * np.sqrt(np.sum(sure * (1 - sure)))
    assert np.array_equal(pickle.loads(pickle.dumps(ours)).predict_proba(features[test]), chances)


def test_balanced_classes_move_the_boundary():
    rng = np.random.default_rng(0)
    labels = np.arange(2000) < 200
    features = rng.standard_normal((2000, 3)) + np.outer(labels, [2, 0, 0])
    for class_weight, expected in [(None, 0.1), ("balanced", 0.5), ({True: 9, False: 1}, 0.5)]:
        fitted = SparseBayesClassifier(class_weight=class_weight).fit(features, labels)
        assert fitted.predict_proba([[1, 0, 0]])[0, 1] == pytest.approx(expected, abs=0.06)


def test_outputs_are_fitted_apart_on_any_number_of_threads():
    features, targets = datasets.load_linnerud(return_X_y=True)
    together = SparseBayesRegressor(n_jobs=1).fit(features, targets)
    alone = scgamp.regress(targets[:, 2], features, tolerance=1e-4, threads=2)
    assert np.array_equal(together.coef_[2], alone.coefficients[0])
    assert np.allclose(together.predict(features, return_std=True)[1][:, 2], alone.deviations(features)[:, 0])


def test_a_doubt_names_the_class_and_the_parameter():
    features, codes = datasets.load_iris(return_X_y=True)
    with pytest.warns(ConvergenceWarning) as caught:
        SparseBayesClassifier(max_iter=1).fit(features, np.array(["a", "b", "c"])[codes])
    assert "for class 'b': it had not settled after max_iter=1" in str(caught[1].message)


def test_rows_of_next_to_no_weight_are_as_good_as_absent():
    rng = np.random.default_rng(0)
    features = linked(rng, 300, 400, 0.5)
    targets = features.mean(axis=1) * 10 + rng.standard_normal(300)
    kept = np.arange(300) % 5 > 0
    weighted = SparseBayesRegressor().fit(features, targets + 100 * ~kept, np.where(kept, 0.3, 1e-12))
    without = SparseBayesRegressor().fit(features[kept], targets[kept])
    assert weighted.noise_var_ == pytest.approx(without.noise_var_, rel=0.3)
    assert np.corrcoef(weighted.coef_, without.coef_)[0, 1] > 0.95
