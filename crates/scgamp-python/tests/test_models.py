"""Priors and channels that are written in Python, and phase diagrams."""

import numpy as np
import pytest
from scipy.special import log_expit, log_ndtr

import scgamp

SIGNS = "two-point:p=0.5"


def relu(y, z):
    return -((y - np.maximum(z, 0)) ** 2) / 0.02 - np.log(0.02 * np.pi) / 2


def linear_score(p, y, tau):
    spread = tau + 0.01
    return -((y - p) ** 2) / (2 * spread) - np.log(2 * np.pi * spread) / 2, (y - p) / spread, 1 / spread


def limits(prior, channel):
    found = scgamp.thresholds(prior, channel)
    return found.delta_amp, found.delta_mmse


@pytest.mark.parametrize(
    ("spec", "own"),
    [
        ("logistic:gain=20", scgamp.Channel(lambda y, z: log_expit(20 * y * z), outputs=[-1, 1])),
        ("sign:noise-var=0.01", scgamp.Channel(lambda y, z: log_ndtr(10 * y * z), outputs=[-1, 1])),
        ("sign", scgamp.Channel(lambda y, z: np.log(y * z > 0), outputs=[-1, 1])),
        ("linear:noise-var=0.01", scgamp.Channel(lambda y, z: -((y - z) ** 2) / 0.02)),
        ("linear:noise-var=0.01", scgamp.Channel(score=linear_score)),
    ],
)
def test_a_channel_has_the_thresholds_of_the_built_in_one(spec, own):
    assert limits(SIGNS, own) == pytest.approx(limits(SIGNS, spec), abs=1e-4)


@pytest.mark.parametrize(
    ("spec", "own"),
    [
        ("bernoulli-gaussian:p=0.1", scgamp.Prior(lambda x: -x * x / 2, {0: 0.9})),
        ("bernoulli-exponential:p=0.1", scgamp.Prior(lambda x: np.where(x > 0, -x, -np.inf), {0: 0.9})),
        ("bernoulli:p=0.3", scgamp.Prior(atoms={0: 0.7, 1: 0.3})),
    ],
)
def test_a_prior_has_the_thresholds_of_the_built_in_one(spec, own):
    assert limits(own, "linear") == pytest.approx(limits(spec, "linear"), abs=1e-4)


def test_own_models_solve_and_simulate():
    prior = scgamp.Prior(lambda x: -x * x / 2, {0: 0.8})
    channel = scgamp.Channel(relu, lambda z, rng: np.maximum(z, 0) + 0.1 * rng.standard_normal(len(z)))
    rng = np.random.default_rng(0)
    A, x = rng.standard_normal((600, 600)) / 600**0.5, rng.standard_normal(600) * (rng.random(600) < 0.2)
    y = channel.sample(A @ x, rng)
    own = scgamp.solve(y, A, prior=prior, channel=channel, method="gamp")
    model = {"prior": "bernoulli-gaussian:p=0.2,mean=0,var=1", "channel": "relu:noise-var=0.01"}
    assert np.allclose(own.estimate, scgamp.solve(y, A, **model, method="gamp").estimate, atol=0.01)
    point = scgamp.simulate(prior, channel, n=2000, delta=1, trials=8).points[0]
    errors = [trial.mse for trial in point.trials]
    assert abs(np.mean(errors) - point.predicted_mse) < 5 * np.std(errors, ddof=1) / 8**0.5


@pytest.mark.parametrize(
    ("prior", "channel", "error", "cause"),
    [
        (SIGNS, scgamp.Channel(lambda y, z: 0 * z, outputs=[0, 1]), ValueError, "add up to 2"),
        (SIGNS, scgamp.Channel(relu), TypeError, "needs sample"),
        (SIGNS, scgamp.Channel(lambda y, z: 1 / 0), ZeroDivisionError, "division"),
        (scgamp.Prior(lambda x: 0 * x), "linear", ValueError, "fall to nothing"),
        (scgamp.Prior(np.log), "linear", ValueError, "number or"),
    ],
)
def test_a_bad_model_is_named(prior, channel, error, cause):
    with pytest.raises(error, match=cause):
        scgamp.thresholds(prior, channel)


def test_phase_diagrams_share_an_axis():
    sparse, positive = (
        scgamp.thresholds(f"bernoulli-{law}:p=0.1:0.5:0.2", "linear") for law in ("gaussian", "exponential")
    )
    assert all(point.delta_mmse < point.delta_amp < point.delta_l1 for point in sparse.points)
    # Donoho and Tanner's curve passes through this point.
    assert sparse.points[0].delta_l1 == pytest.approx(0.3288, abs=1e-3)
    ax = positive.plot(sparse.plot(label="signed", color="red"), label="positive", color="blue")
    colours = {line.get_label(): line.get_color() for line in ax.lines}
    assert (colours["signed: iid GAMP"], colours["positive: iid GAMP"]) == ("red", "blue")


def test_a_prior_predicts_as_the_built_in_one():
    own, built_in = (
        scgamp.predict(prior, "linear:noise-var=0.01", delta=0.8).points[0]
        for prior in (scgamp.Prior(lambda x: -abs(x)), "laplace")
    )
    for key in ("mse", "mmse", "mutual_information"):
        assert getattr(own, key) == pytest.approx(getattr(built_in, key), rel=1e-5)


def test_a_smooth_prior_follows_state_evolution():
    prior = scgamp.Prior(lambda x: -(x**4) / 4, {0: 0.5})
    point = scgamp.simulate(prior, "linear:noise-var=0.01", n=2000, delta=0.6, trials=8).points[0]
    errors = [trial.mse for trial in point.trials]
    assert abs(np.mean(errors) - point.predicted_mse) < 5 * np.std(errors, ddof=1) / 8**0.5
