"""Each call has the options of its command, and gives the same result."""

import inspect
import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib import pyplot

import scgamp

MODEL = {"prior": "two-point:p=0.6", "channel": "phase-retrieval"}
BAND = "band:omega=3,lambda=8"
CALLS = [
    ("thresholds", {**MODEL, "design": BAND, "mse_floor": 0.005}),
    ("thresholds", {"prior": "complex-gaussian", "channel": "phase-retrieval"}),
    ("predict", {**MODEL, "design": BAND, "delta": 0.7}),
    ("predict", {"prior": "gaussian", "channel": "linear", "delta": "0.5:1.5:0.5"}),
    (
        "predict",
        {"prior": "bernoulli:p=0.3", "channel": "linear:noise-var=1", "ensemble": "pooling", "delta": 0.5},
    ),
    ("potential", {**MODEL, "delta": 0.5, "x": "0,0.1,0.5"}),
    ("simulate", {**MODEL, "design": BAND, "n": 2000, "delta": "0.3,0.9", "trials": 3, "seed": 5}),
    ("simulate", {"prior": "complex-gaussian", "channel": "linear", "n": 500, "delta": 0.5, "trials": 2}),
    ("design", {"design": BAND, "n": 2000, "delta": 0.5, "ensemble": "dct", "out": "d.json"}),
    ("demo", {"out": "demo.svg"}),
]


@pytest.mark.parametrize(("name", "options"), CALLS)
def test_a_result_is_the_commands_json_and_pickles_and_draws(name, options, command):
    result, printed = getattr(scgamp, name)(**options), command(name, **options)
    assert result.to_dict() == printed
    assert all(hasattr(result, key) for key in printed)
    assert repr(result).startswith(type(result).__name__) and len(repr(result)) < 800

    copy = pickle.loads(pickle.dumps(result))
    assert copy == result
    ax = pyplot.figure().add_subplot()
    assert copy.plot(ax) is ax and ax.has_data()
    copy.plot().figure.canvas.draw()
    pyplot.close("all")


def test_every_command_and_option_has_its_name_in_python(program):
    def help_of(*words):
        return subprocess.check_output([program, *words, "--help"], text=True)

    names = re.findall(r"^  ([a-z]+) ", help_of().split("Commands:")[1].split("\n\n")[0], re.MULTILINE)
    assert "solve" in names
    # Python returns arrays and draws on axes, and only takes a seed or threads where they matter.
    files = {"help", "json", "plot", "csv", "out", "variances", "probabilities", "seed", "threads"}
    # A `Fit` predicts through its own methods, and a flag that turns something off is a keyword's False.
    files |= {"predict", "predictions", "deviations", "no-intercept"}
    for name in set(names) - {"help"}:
        options = set(re.findall(r"^ +(?:-\w, )?--([a-z-]+)", help_of(name), re.MULTILINE))
        parameters = {key.replace("_", "-") for key in inspect.signature(getattr(scgamp, name)).parameters}
        assert options - files <= parameters, name


def test_a_search_finds_the_commands_design(command):
    options = {"prior": "two-point:p=0.5", "channel": "linear", "n": 500, "success": 0.7, "trials": 10}
    found = scgamp.design(optimize=True, **options)
    assert command("design", optimize=True, out="d.json", **options).items() <= found.to_dict().items()
    assert scgamp.Design.load("d.json") == found and found.success_rate >= 0.7


@pytest.mark.parametrize(
    ("ensemble", "prior"),
    [("hadamard", "bernoulli:p=0.2"), ("fourier", "complex-bernoulli-gaussian:p=0.2,var=1")],
)
def test_the_main_job_agrees_with_the_commands(ensemble, prior, command):
    rng, channel = np.random.default_rng(1), "linear:noise-var=1e-4"
    x = 1.0 * (rng.random(1200) < 0.2)
    if ensemble == "fourier":
        x = x * rng.standard_normal(2400).view(complex) / np.sqrt(2)
    np.save("x.npy", x)
    design = scgamp.design(BAND, n=1200, delta=0.6, ensemble=ensemble, seed=3, out=Path("d.json"))
    y = scgamp.measure(x.reshape(30, 40), design, channel, seed=4)
    command("measure", "x.npy", design="d.json", channel=channel, seed=4, out="y.npy")
    assert np.array_equal(y, np.load("y.npy"))

    solution = scgamp.solve("y.npy", design="d.json", prior=prior, channel=channel, shape=(30, 40))
    printed = command(
        "solve", "y.npy", design="d.json", prior=prior, channel=channel, shape="30x40", out="e.npy"
    )
    assert {**printed, "seconds": solution.seconds}.items() <= {**solution.to_dict()}.items()
    assert np.array_equal(solution.estimate, np.load("e.npy"))
    assert np.mean(abs(solution.x.ravel() - x) ** 2) < 1e-3
    assert pickle.loads(pickle.dumps(solution)) == solution
    assert solution.plot().images
    pyplot.close("all")


def test_a_design_keeps_what_is_not_changed():
    own = {"delta": 0.5, "ensemble": "dct", "shape": (30, 40)}
    old = scgamp.design(BAND, **own, basis="wavelet", seed=7, out="old.json")
    assert scgamp.design("old.json") == scgamp.design(old) == old != scgamp.design(old, seed=0)
    assert scgamp.design(old, basis="dct") == scgamp.design(BAND, **own, basis="dct", seed=7)


def test_an_output_never_replaces_an_input():
    design = scgamp.design(n=20, delta=1, out="d.json")
    Path("link").hardlink_to("d.json")
    for call in [
        lambda: scgamp.design("d.json", delta=2, out="./d.json"),
        lambda: scgamp.export(Path("d.json"), out="link"),
        lambda: scgamp.simulate(**MODEL, design="d.json", checkpoint="link"),
    ]:
        with pytest.raises(ValueError, match="the same file"):
            call()
    assert scgamp.Design.load("d.json") == design


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")
def test_a_job_past_the_limit_of_the_process_is_a_memory_error():
    script = """
import resource, numpy, pytest, scgamp
numpy.lib.format.open_memmap("x.npy", "w+", float, (400_000_000,))
design = scgamp.design(n=30_000, delta=0.5)
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 10**9, used + 10**9))
pytest.raises(MemoryError, scgamp.measure, "x.npy", design, "linear")
pytest.raises(MemoryError, scgamp.export, design, threads=2)
pytest.raises(MemoryError, scgamp.simulate, "gaussian", "linear", n=3e7, delta=0.5, threads=2)
scgamp.simulate("bernoulli:p=0.1", "linear", n=1e5, delta=0.5, trials=2, threads=2)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_command_exits_2_on_bad_input(program):
    run = subprocess.run(
        [program, "thresholds", "--prior", "cubic", "--channel", "sign"], capture_output=True
    )
    assert run.returncode == 2 and b"unknown prior" in run.stderr


@pytest.mark.parametrize(
    ("call", "kind", "cause"),
    [
        (lambda: scgamp.thresholds("cubic", "sign"), ValueError, "unknown prior"),
        (lambda: scgamp.thresholds(None, "sign"), TypeError, "prior must be a string"),
        (lambda: scgamp.thresholds(**MODEL, design=[[1, -1]]), ValueError, "weight"),
        (lambda: scgamp.thresholds(**MODEL, threads=0), ValueError, "threads"),
        (lambda: scgamp.predict(**MODEL), ValueError, "`delta` is needed"),
        (lambda: scgamp.predict(**MODEL, delta=[0.5, np.nan]), ValueError, "NaN"),
        (lambda: scgamp.predict(**MODEL, delta=[]), ValueError, "delta"),
        (lambda: scgamp.simulate(**MODEL, n=-5, delta=1), ValueError, "n must be a whole number"),
        (lambda: scgamp.simulate(**MODEL, n=100, delta=1, shard=(0, 2)), ValueError, "bad shard"),
        (lambda: scgamp.design(n=10**8, delta=1, ensemble="gaussian"), MemoryError, "GB"),
        (lambda: scgamp.design(n=100, delta=1, prior="gaussian"), TypeError, "only with optimize"),
        (lambda: scgamp.design(n=100, delta=1, shape=(10, 10)), ValueError, "without a `basis`"),
        (lambda: scgamp.design(optimize=True, **MODEL, n=99, delta=1, success=0.9), ValueError, "no effect"),
        (lambda: scgamp.design(optimize=True, **MODEL, n=99, trials=5), ValueError, "at least 20"),
        (lambda: scgamp.Design.load("missing.json"), FileNotFoundError, "missing.json"),
        (lambda: scgamp.merge("missing.json"), FileNotFoundError, "missing.json"),
        (lambda: scgamp.measure([1.0], "iid", "linear"), ValueError, "scgamp.design"),
        (lambda: scgamp.measure([1j] * 4, scgamp.design(n=4, delta=1), "linear"), ValueError, "complex"),
        (lambda: scgamp.solve([1.0], channel="linear"), TypeError, "matrix or design"),
        (lambda: scgamp.solve([1, 2, 3], np.eye(2), channel="linear"), ValueError, "3 values"),
        (lambda: scgamp.solve([1, np.nan], np.eye(2), channel="linear"), ValueError, "NaN"),
        (lambda: scgamp.solve([1, 2], np.diag([1, np.inf]), channel="linear"), ValueError, "not finite"),
        (lambda: scgamp.solve([1, 2], [1, 2], channel="linear"), ValueError, "rows and columns"),
        (lambda: scgamp.solve([], np.eye(0), channel="linear"), ValueError, "0 × 0"),
        (lambda: scgamp.solve(["a", "b"], np.eye(2), channel="linear"), ValueError, "not a number"),
        (lambda: scgamp.solve([1, 2], np.eye(2), channel="linear", shape=(3, 3)), ValueError, "3"),
    ],
)
def test_bad_input_is_an_ordinary_exception(call, kind, cause):
    with pytest.raises(kind, match=re.escape(cause)):
        call()


def test_one_y_gets_one_result_from_the_command_and_from_python_alone_and_in_a_table(sparse_problem, command):
    matrix, _, y = sparse_problem
    table = np.c_[matrix[:, 0], y]
    np.savez("d.npz", A=matrix, y=y)
    printed = command("solve", "d.npz:y", matrix="d.npz:A", channel="linear", out="x.npy")
    in_table = scgamp.solve(table, matrix, channel="linear").runs[1]
    for found in scgamp.solve(y, matrix, channel="linear"), in_table:
        assert {**found.to_dict(), "seconds": 0} == {**printed, "seconds": 0}
        assert np.array_equal(found.estimate, np.load("x.npy"))
