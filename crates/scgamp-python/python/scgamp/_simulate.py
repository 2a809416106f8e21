"""Trials on random signals, on one machine or on many."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor, as_completed
from contextlib import closing
from itertools import groupby
from statistics import fmean
from typing import Any

from numpy.typing import ArrayLike

from . import _arguments as check
from . import _native
from ._arguments import FilePath
from ._denoiser import Input, assumed
from ._design import DesignLike, native_source
from ._models import ChannelLike, PriorLike, model
from ._results import Drawn, Result, table

# Trials are handed out one by one up to this many, and in batches beyond, to spare the scheduler.
_TASKS = 2000


class Trial(Result):
    """The outcome of one trial."""

    index: int
    mse: float
    errors: int | None = None
    """For a discrete prior, the entries or the sections that are wrong."""
    estimated_mse: float
    status: str
    iterations: int


class Point(Result):
    """The trials at one δ."""

    delta: float
    m: int
    predicted_mse: float | None
    """Where state evolution ends, if it describes this solver."""
    exact: int
    """How many trials had an MSE below 1e-8·Var X."""
    trials: list[Trial]


class Simulation(Drawn):
    """The trials at each δ. `to_json()` gives what the command `scgamp merge` reads."""

    points: list[Point]
    trials_per_point: int
    setup: dict[str, Any]
    shard: str | None = None
    no_prediction: str | None = None
    """Why state evolution gave no prediction, if it did not."""

    def __init__(self, fields: dict[str, Any]) -> None:
        points = [Point({**point, "trials": [*map(Trial, point["trials"])]}) for point in fields["points"]]
        super().__init__({**fields, "points": points})

    def _make_figure(self) -> dict[str, Any]:
        return _native.simulation_figure(self.to_dict())

    def __repr__(self) -> str:
        rows = (
            [
                p.delta,
                p.m,
                f"{p.exact}/{len(p.trials)}",
                fmean(trial.mse for trial in p.trials),
                p.predicted_mse,
            ]
            for p in self.points
            if p.trials
        )
        title = f"Simulation, shard {self.shard}" if self.shard else "Simulation"
        return table(title, ["delta", "m", "exact", "mean mse", "predicted_mse"], rows)


def simulate(
    prior: PriorLike,
    channel: ChannelLike,
    *,
    n: int | None = None,
    delta: ArrayLike | None = None,
    rate: ArrayLike | None = None,
    design: DesignLike = "iid",
    ensemble: str | None = None,
    trials: int = 10,
    assumed_prior: Input | None = None,
    assumed_channel: ChannelLike | None = None,
    method: str = "auto",
    max_iterations: int | None = None,
    tolerance: float | None = None,
    plain: bool = False,
    seed: int = 0,
    shard: str | tuple[int, int] | None = None,
    checkpoint: FilePath | None = None,
    executor: Executor | None = None,
    threads: int | None = None,
    progress: bool = True,
) -> Simulation:
    """Run `trials` trials at each `delta`, each with a fresh matrix, signal and noise.

    A `Design` brings its own `n`, `delta` and `ensemble`. None of these changes a trial's outcome:

    - `shard="2/3"` runs the second of three shares, for `merge` to join.
    - `checkpoint` is a file that saves each trial as it ends, and from which a later call resumes.
    - `executor` runs the trials, each on `threads` threads (by default 1). It is any
      `concurrent.futures` executor, or a Dask client.
    """
    plan = {
        "prior": model("prior", prior),
        "channel": model("channel", channel),
        "assumed": assumed(prior, channel, assumed_prior, assumed_channel, named=True),
        "design": native_source(design, checkpoint),
        "ensemble": check.optional_spec("ensemble", ensemble),
        "n": check.optional_count("n", n),
        "delta": check.number_list("delta", delta),
        "rate": check.number_list("rate", rate),
        "trials": check.count("trials", trials),
        "iteration": check.iteration(method, max_iterations, tolerance, plain, seed),
    }
    runner = check.runner(threads, progress)
    shard = "/".join(map(str, shard)) if isinstance(shard, tuple) else check.optional_spec("shard", shard)
    if checkpoint is not None and isinstance(executor, ProcessPoolExecutor):
        # Workers forked later would share the checkpoint's lock, and keep it if we were killed.
        executor.submit(os.getpid)
    with closing(_native.Sweep(plan, shard, checkpoint)) as sweep:
        if executor is not None:
            _farm_out(sweep, plan, executor, runner[0] or 1)
        return Simulation(sweep.simulate(runner))


def _batches(jobs: list[tuple[int, int]]) -> Iterator[tuple[int, list[int]]]:
    size = -(-len(jobs) // _TASKS)
    for point, group in groupby(jobs, key=lambda job: job[0]):
        indices = [index for _, index in group]
        for start in range(0, len(indices), size):
            yield point, indices[start : start + size]


def _run_batch(plan: dict[str, Any], indices: list[int], threads: int) -> list[dict[str, Any]]:
    return _native.Sweep(plan, None, None).run(check.runner(threads), 0, indices)


def _farm_out(sweep: _native.Sweep, plan: dict[str, Any], executor: Executor, threads: int) -> None:
    if hasattr(executor, "get_executor"):
        executor = executor.get_executor()
    points: dict[Future[list[dict[str, Any]]], int] = {}
    deltas = sweep.deltas
    try:
        for point, indices in _batches(sweep.pending()):
            points[
                executor.submit(
                    _run_batch, {**plan, "delta": [deltas[point]], "rate": None}, indices, threads
                )
            ] = point
        for future in as_completed(points):
            sweep.record(points[future], future.result())
    except BaseException:
        for future in points:
            future.cancel()
        raise


def merge(
    *shards: Simulation | FilePath | Iterable[Simulation | FilePath], partial: bool = False
) -> Simulation:
    """Join shards, files of their JSON or checkpoints into what a single run gives.

    Missing trials are an error unless `partial` is set.
    """
    single = (Simulation, str, os.PathLike)
    parts = [part for shard in shards for part in ([shard] if isinstance(shard, single) else shard)]
    if not all(isinstance(part, single) for part in parts):
        raise TypeError("a shard is a Simulation, or the path of its JSON or checkpoint")
    fields = [part.to_dict() if isinstance(part, Simulation) else part for part in parts]
    return Simulation(_native.merge(fields, bool(partial)))
