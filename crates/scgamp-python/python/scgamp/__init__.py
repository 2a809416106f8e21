"""Design measurements and recover signals with spatially coupled GAMP.

The calls have the names and the options of the `scgamp` command, and take the same specs of priors,
channels and designs. The scikit-learn estimators are in `scgamp.sklearn`.
"""

from ._denoiser import Denoiser, PictureDenoiser
from ._design import Design, design, export, measure
from ._models import Channel, Prior
from ._native import VERSION as __version__
from ._regress import Fit, regress
from ._simulate import Point, Simulation, Trial, merge, simulate
from ._solve import Demo, DoubtWarning, Iterate, Solution, demo, solve
from ._theory import Potential, PredictedPoint, Prediction, Thresholds, potential, predict, thresholds

__all__ = [
    "Channel",
    "Demo",
    "Denoiser",
    "Design",
    "DoubtWarning",
    "Fit",
    "Iterate",
    "PictureDenoiser",
    "Point",
    "Potential",
    "PredictedPoint",
    "Prediction",
    "Prior",
    "Simulation",
    "Solution",
    "Thresholds",
    "Trial",
    "__version__",
    "demo",
    "design",
    "export",
    "measure",
    "merge",
    "potential",
    "predict",
    "regress",
    "simulate",
    "solve",
    "thresholds",
]
