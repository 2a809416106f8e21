"""Priors and channels that are written in Python."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ._arguments import Floats, flat, spec

# A score at this τ is the likelihood itself.
_CERTAIN = 1e-20

_Native: TypeAlias = Callable[[list[Floats], int | None], Floats]


def _native_call(name: str, function: Callable[..., Any]) -> _Native:
    """The function as the native module calls it. Tables reach far out, where overflow is harmless."""

    def call(arrays: list[Floats], seed: int | None) -> Floats:
        with np.errstate(all="ignore"):
            return flat(
                name, function(*arrays, *([] if seed is None else [np.random.default_rng(seed)])), False
            )

    return call


@dataclass(frozen=True)
class Prior:
    """A real prior of your own, for `solve`, `simulate`, `predict`, `potential` and `thresholds`.

    `log_density(x)` takes an array, may be -inf, and need not be normalised. `atoms` maps values to their
    probabilities, and the density has the rest. The function is tabulated, and not called after that.
    """

    log_density: Callable[[Floats], ArrayLike] | None = None
    atoms: Mapping[float, float] = field(default_factory=dict)

    @property
    def density(self) -> _Native | None:
        return None if self.log_density is None else _native_call("the log-density", self.log_density)

    @property
    def masses(self) -> list[tuple[float, float]]:
        return [(float(value), float(chance)) for value, chance in self.atoms.items()]


@dataclass(frozen=True)
class Channel:
    """A real channel of your own, for every call that takes one but `design`. Its functions take arrays.

    Give `log_likelihood(y, z)`; or `score(p, y, tau)`, which returns ln P(y) when z ~ N(p, tau), its
    derivative in p, and minus its second. `outputs` lists the values of y, if they are few. Such a channel is
    tabulated, and so is one that adds noise to z. Any other needs `sample(z, rng)`, which draws y.
    """

    log_likelihood: Callable[[Floats, Floats], ArrayLike] | None = None
    sample: Callable[[Floats, np.random.Generator], ArrayLike] | None = None
    outputs: Sequence[float] | None = None
    score: Callable[[Floats, Floats, Floats], tuple[ArrayLike, ArrayLike, ArrayLike]] | None = None

    def __post_init__(self) -> None:
        if callable(self.log_likelihood) == callable(self.score):
            raise TypeError("a channel needs one function, either log_likelihood or score")

    def _scores(self, p: Floats, y: Floats, tau: Floats) -> Floats:
        parts = self.score(p, y, tau) if self.score else ()
        if len(parts) != 3:
            raise TypeError("score must return the log-evidence, its derivative, and minus its second")
        return np.stack(np.broadcast_arrays(p, *parts)[1:], axis=1)

    def _draw(self, z: Floats, rng: np.random.Generator) -> ArrayLike:
        if self.sample is None:
            raise TypeError("a channel with no outputs, that does more than add noise to z, needs sample")
        return self.sample(z, rng)

    @property
    def likelihood(self) -> _Native:
        def certain(y: Floats, z: Floats) -> Floats:
            return self._scores(z, y, np.full_like(z, _CERTAIN))[:, 0]

        return _native_call("the log-likelihood", self.log_likelihood or certain)

    @property
    def scorer(self) -> _Native | None:
        return None if self.score is None else _native_call("the score", self._scores)

    @property
    def sampler(self) -> _Native:
        return _native_call("the sample", self._draw)

    @property
    def values(self) -> list[float] | None:
        return None if self.outputs is None else [float(value) for value in self.outputs]


PriorLike: TypeAlias = str | Prior
ChannelLike: TypeAlias = str | Channel


def model(name: str, given: PriorLike | ChannelLike) -> object:
    """A spec, or a model of the user's own."""
    return given if isinstance(given, Channel if "channel" in name else Prior) else spec(name, given)
