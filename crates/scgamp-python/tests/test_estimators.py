import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LassoCV, LogisticRegression
from sklearn.utils.estimator_checks import check_estimator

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
