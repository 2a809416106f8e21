import json
import subprocess
import sysconfig
from pathlib import Path

import matplotlib
import numpy as np
import pytest

matplotlib.use("Agg")


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def program():
    """The command that the wheel installs."""
    return str(Path(sysconfig.get_path("scripts")) / "scgamp")


@pytest.fixture
def command(program):
    """Runs a command with Python's keywords as its options, and returns its JSON."""

    def run(*words, **options):
        flags = [
            f"--{key.replace('_', '-')}" + ("" if value is True else f"={value}")
            for key, value in options.items()
        ]
        return json.loads(subprocess.check_output([program, *words, *flags, "--json"]))

    return run


@pytest.fixture
def sparse_problem():
    """A, x and y, with a tenth of x non-zero and noise of variance 1e-4."""
    rng = np.random.default_rng(0)
    matrix = rng.standard_normal((300, 600)) / np.sqrt(300)
    x = rng.standard_normal(600) * (rng.random(600) < 0.1)
    return matrix, x, matrix @ x + 0.01 * rng.standard_normal(300)
