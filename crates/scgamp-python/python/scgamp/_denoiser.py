"""Denoisers that are written in Python."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arguments import Floats, flat, spec, unflat
from ._models import ChannelLike, Prior, PriorLike, model

Function: TypeAlias = Callable[[NDArray[Any], Any], tuple[ArrayLike, ArrayLike]]


@dataclass(frozen=True)
class Denoiser:
    """A function that takes the place of a prior, and the estimate that the iteration starts from.

    `function(r, f)` returns the estimate of each entry and its derivative in `r`. `r / f` is the signal
    plus Gaussian noise, of variance `1 / f` if the model is right; `f` is a number or an array like `r`.
    The function sees a part of the signal at a time, so it must treat each entry on its own; a
    `PictureDenoiser` sees all of it.
    """

    function: Function
    mean: float = 0.0
    variance: float = 1.0

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise TypeError("a denoiser must be a function of r and f")
        if not (math.isfinite(self.mean) and 0 < self.variance < math.inf):
            raise ValueError("a denoiser's mean must be finite, and its variance finite and above 0")


@dataclass(frozen=True)
class PictureDenoiser:
    """A function of the whole signal that takes the place of a prior in `solve`, such as a trained network.

    `function(noisy, sigma)` gets the signal in its `shape` and its own units, plus Gaussian noise of
    deviation `sigma`, and returns it clean. With `is_complex`, each part has noise of that deviation.
    """

    function: Callable[[NDArray[Any], float], ArrayLike]
    is_complex: bool = False

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise TypeError("a picture's denoiser must be a function of the noisy picture and sigma")

    def clean(self, numbers: Floats, sides: list[int], colours: int, sigma: float) -> Floats:
        """The function as the native module calls it."""
        noisy = unflat(numbers, self.is_complex).reshape([*sides, 3] if colours == 3 else sides)
        clean = np.asarray(self.function(noisy, sigma))
        if clean.shape != noisy.shape:
            raise ValueError(f"the denoiser returned the shape {clean.shape}, not {noisy.shape}")
        return flat("the clean picture", clean, self.is_complex)


Input: TypeAlias = str | Prior | Denoiser | PictureDenoiser | Function


@dataclass(frozen=True)
class _Callback(Denoiser):
    """A denoiser as the native module calls it."""

    name: str = "python"

    def apply(self, numbers: Floats, f: float | Floats, is_complex: bool) -> tuple[Floats, Floats]:
        r = unflat(numbers, is_complex)
        returned = self.function(r, f)
        if not isinstance(returned, tuple | list) or len(returned) != 2:
            raise TypeError("a denoiser must return the pair (estimate, derivative)")
        estimate, derivative = returned
        if np.ndim(derivative) == 0:
            derivative = np.full(r.shape, derivative)
        return flat("the estimate", estimate, is_complex), flat("the derivative", derivative, False)

    def fingerprint(self) -> str:
        """A name from the function's values, which an edit changes and a new process does not."""
        levels = np.geomspace(1e-4, 1e4, 33)
        with np.errstate(all="ignore"):
            outputs = [self.apply(np.r_[-levels, levels], f, False) for f in (1e-3, 1.0, 30.0, 1e4)]
        text = " ".join(f"{value:.7g}" for value in [self.mean, self.variance, *np.ravel(outputs)])
        return "python:" + hashlib.sha256(text.encode()).hexdigest()[:16]


def native_input(name: str, given: Input, *, named: bool = False) -> object:
    """A spec or a callback. `named` is for a sweep, whose record must tell denoisers apart."""
    if isinstance(given, PictureDenoiser | Prior):
        return given
    if not (callable(given) or isinstance(given, Denoiser)):
        return spec(name, given)
    denoiser = given if isinstance(given, Denoiser) else Denoiser(given)
    parts = denoiser.function, denoiser.mean, denoiser.variance
    return _Callback(*parts, name=_Callback(*parts).fingerprint()) if named else _Callback(*parts)


def assumed(
    prior: PriorLike,
    channel: ChannelLike,
    assumed_prior: Input | None,
    assumed_channel: ChannelLike | None,
    *,
    named: bool = False,
) -> tuple[object, object]:
    """What the solver uses, which is the true model unless another is given."""
    return (
        native_input("assumed_prior", prior if assumed_prior is None else assumed_prior, named=named),
        model("assumed_channel", channel if assumed_channel is None else assumed_channel),
    )
