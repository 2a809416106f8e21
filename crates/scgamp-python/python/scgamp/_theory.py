"""Answers from state evolution, with no trials."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _arguments as check
from . import _native
from ._arguments import Floats
from ._denoiser import Input, assumed
from ._design import DesignLike, native_source
from ._models import ChannelLike, PriorLike, model
from ._results import Drawn, Result, table


class Thresholds(Drawn):
    """The measurements that each unknown needs. A threshold that does not exist is `None`."""

    delta_amp: float | None
    """Above this δ, GAMP on an iid design reaches the low-error branch."""
    delta_mmse: float | None
    """The last δ at which the MMSE jumps or reaches 0."""
    delta_design: float | None
    """The least δ at which the design takes every block to the low-error branch."""

    rate_amp: float | None = None
    """For a discrete prior, the same three in bits a measurement."""
    rate_mmse: float | None = None
    rate_design: float | None = None
    capacity: float | None = None
    """The most for any code, if the channel is "linear" and was stated by its `snr`."""
    parameter: str | None = None
    """The parameter that is a range. The thresholds are then in `points`, with `value` and `delta_l1`."""
    points: list[Result] | None = None

    def __init__(self, given: dict[str, Any], source: _native.Source, runner: check.Runner) -> None:
        self._question = runner, given, source
        fields, figure = _native.thresholds(*self._question, False)
        super().__init__(
            {**fields, "points": [*map(Result, fields["points"])]} if "points" in fields else fields, figure
        )

    def _make_figure(self) -> dict[str, Any]:
        return _native.thresholds(*self._question, True)[1]


class PredictedPoint(Result):
    """State evolution at one δ."""

    delta: float
    rate: float | None = None
    mse: float
    """Where GAMP ends; infinite if it diverges."""
    mmse: float
    """The least error of any estimator on an iid design."""
    mutual_information: float
    """I(x; y)/n on an iid design, in nats."""
    false_positive_rate: float | None = None
    """For a prior of two values, the share of the low entries that are judged high."""
    false_negative_rate: float | None = None
    counting_bound: float | None = None
    """For a sparse plan of pools, the δ below which no plan could find every positive."""
    converged: bool
    trace: Floats
    """The error after each iteration, from that of the start."""
    block_trace: Floats
    """The same for each column block: iterations × blocks."""


class Prediction(Drawn):
    """State evolution at each δ."""

    points: list[PredictedPoint]

    def __repr__(self) -> str:
        keys = ["delta", "mse", "mmse", "mutual_information"]
        return table("Prediction", keys, ([getattr(point, key) for key in keys] for point in self.points))


class Potential(Drawn):
    """The potential U at one δ."""

    delta: float
    x: Floats
    u: Floats
    """U(x) − U(Var X) at each of the errors `x`."""
    stationary_points: Floats
    stationary_values: Floats
    minimizer: float
    """The MMSE."""
    minimum: float
    amp_mse: float
    """Where GAMP ends on an iid design."""


def _model(prior: PriorLike, channel: ChannelLike, ensemble: str | None, mse_floor: float) -> dict[str, Any]:
    return {
        "prior": model("prior", prior),
        "channel": model("channel", channel),
        "ensemble": check.optional_spec("ensemble", ensemble),
        "mse_floor": check.number("mse_floor", mse_floor),
    }


def _with_arrays(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: np.array(value) if isinstance(value, list) else value for key, value in fields.items()}


def thresholds(
    prior: PriorLike,
    channel: ChannelLike,
    *,
    design: DesignLike = "iid",
    ensemble: str | None = None,
    mse_floor: float = 0.0,
    threads: int | None = None,
) -> Thresholds:
    """Find how many measurements each unknown needs. No error below `mse_floor` is resolved.

    One parameter of a spec may be a range, as in "bernoulli-gaussian:p=0.05:0.95:0.05", for a phase diagram.
    """
    return Thresholds(
        _model(prior, channel, ensemble, mse_floor), native_source(design), check.runner(threads)
    )


def predict(
    prior: PriorLike,
    channel: ChannelLike,
    *,
    delta: ArrayLike | None = None,
    rate: ArrayLike | None = None,
    design: DesignLike = "iid",
    ensemble: str | None = None,
    mse_floor: float = 0.0,
    max_iterations: int | None = None,
    assumed_prior: Input | None = None,
    assumed_channel: ChannelLike | None = None,
    threads: int | None = None,
) -> Prediction:
    """Predict the error at each `delta`: a number, a list or "from:to:step". A `Design` brings its own.

    With `assumed_prior`, which may be a denoiser, or `assumed_channel`, predict the plain iteration of a
    solver that uses them in place of the truth.
    """
    fields, figure = _native.predict(
        check.runner(threads),
        _model(prior, channel, ensemble, mse_floor),
        native_source(design),
        (check.number_list("delta", delta), check.number_list("rate", rate)),
        assumed(prior, channel, assumed_prior, assumed_channel),
        check.optional_count("max_iterations", max_iterations),
    )
    return Prediction(
        {**fields, "points": [PredictedPoint(_with_arrays(point)) for point in fields["points"]]}, figure
    )


def potential(
    prior: PriorLike,
    channel: ChannelLike,
    *,
    delta: float,
    x: ArrayLike | None = None,
    ensemble: str | None = None,
    mse_floor: float = 0.0,
    threads: int | None = None,
) -> Potential:
    """Give the potential at the errors `x`, or on a grid that shows its shape."""
    fields, figure = _native.potential(
        check.runner(threads),
        _model(prior, channel, ensemble, mse_floor),
        check.number("delta", delta),
        check.number_list("x", x),
    )
    return Potential(_with_arrays(fields), figure)
