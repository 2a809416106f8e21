"""Prints the figures of docs/python.md. Give it the path of a `scgamp` that cargo has built."""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import scgamp


def compare(name: str, y: np.ndarray, folder: Path, repeats: int, files: dict, **options) -> None:
    """Alternates a call with the command, whose `seconds` is the Rust call alone."""
    np.save(folder / "y.npy", y)
    flags = [f"--{key}={value}" for key, value in {**options, **files}.items()]
    command = [sys.argv[1], "solve", folder / "y.npy", *flags, "--out", folder / "x.npy", "--json"]
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        scgamp.solve(y, **options)
        times.append((time.perf_counter() - start, json.loads(subprocess.check_output(command))["seconds"]))
    python, rust = np.median(times, axis=0)
    print(f"{name}: Python {python:.4f} s, Rust {rust:.4f} s, ratio {python / rust:.2f}")


def designs(folder: Path) -> None:
    x = np.random.default_rng(0).choice([1, -1], 20_000, p=[0.6, 0.4]) / np.sqrt(0.96)
    model = {"prior": "two-point:p=0.6", "channel": "phase-retrieval:noise-var=0"}
    for spec, delta, ensemble in [
        ("iid", 0.9, "hadamard"),
        ("band:omega=6,lambda=40", 0.6, "hadamard"),
        ("band:omega=6,lambda=40", 0.6, "gaussian"),
    ]:
        design = scgamp.design(spec, n=x.size, delta=delta, ensemble=ensemble, out=folder / "d.json")
        y = scgamp.measure(x, design, model["channel"])
        compare(f"{spec}, {ensemble}", y, folder, 61, {"design": folder / "d.json"}, design=design, **model)


def matrix(folder: Path) -> None:
    rng = np.random.default_rng(0)
    a = rng.random((12_500, 20_000))
    a -= 0.5
    y = a @ (rng.standard_normal(20_000) * (rng.random(20_000) < 0.1)) + 0.1 * rng.standard_normal(12_500)
    np.save(folder / "a.npy", a)
    model = {"prior": "bernoulli-gaussian:p=0.1,mean=0,var=1", "channel": "linear:noise-var=0.01"}
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    scgamp.solve(y, a, **model)
    growth = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    print(f"a matrix of {a.nbytes / 1e6:.0f} MB raises the peak memory by {growth / 1e3:.0f} MB")
    compare("that matrix", y, folder, 3, {"matrix": folder / "a.npy"}, matrix=a, **model)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        for part in sys.argv[2:] or ["designs", "matrix"]:
            {"designs": designs, "matrix": matrix}[part](Path(name))
