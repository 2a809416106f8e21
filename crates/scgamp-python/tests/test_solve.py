import pickle
import signal
import subprocess
import sys
import threading
import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from scipy.fft import idctn
from scipy.sparse.linalg import LinearOperator, aslinearoperator, lsqr

import scgamp

MODEL = {"prior": "bernoulli-gaussian:p=0.1,mean=0,var=1", "channel": "linear:noise-var=1e-4"}


def soft_threshold(r, f):
    return np.sign(r) * np.maximum(abs(r) - 50, 0) / f, (abs(r) > 50) / f


def from_file(matrix):
    sparse.save_npz("a.npz", sparse.csc_array(matrix))
    return "a.npz"


def with_duplicates(matrix):
    half = sparse.csr_array(matrix / 2)
    return sparse.csr_array((half.data.repeat(2), half.indices.repeat(2), 2 * half.indptr), matrix.shape)


FORMS = {
    "fortran": np.asfortranarray,
    "float32": lambda matrix: matrix.astype(np.float32),
    "big-endian": lambda matrix: matrix.astype(">f8"),
    "strided": lambda matrix: matrix.repeat(2, axis=1)[:, ::2],
    "list": np.ndarray.tolist,
    "csr": sparse.csr_array,
    "csc": sparse.csc_matrix,
    "coo": sparse.coo_array,
    "duplicates": with_duplicates,
    "operator": aslinearoperator,
    "file": from_file,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_matrix_gives_the_same_estimate(form, sparse_problem):
    matrix, x, y = sparse_problem
    plain = scgamp.solve(y, matrix=matrix, **MODEL)
    other = scgamp.solve(y[:, None], matrix=FORMS[form](matrix), **MODEL)
    assert np.mean((plain.estimate - x) ** 2) < 1e-4
    assert np.mean((other.estimate - plain.estimate) ** 2) < 0.1 * plain.estimated_mse


@pytest.mark.parametrize("form", ["fortran", "csr", "operator"])
def test_a_complex_matrix(form):
    rng = np.random.default_rng(0)
    matrix = rng.standard_normal((200, 800)).view(complex)
    x = rng.standard_normal(800).view(complex) * (rng.random(400) < 0.1)
    model = {"prior": "complex-bernoulli-gaussian:p=0.1,var=2", "channel": "linear:noise-var=0"}
    assert np.allclose(scgamp.solve(matrix @ x, FORMS[form](matrix), **model).estimate, x, atol=1e-3)


def test_what_is_left_out_is_learned(sparse_problem):
    matrix, x, y = sparse_problem
    solution = scgamp.solve(y, matrix=matrix, channel="linear")
    assert np.mean((solution.estimate - x) ** 2) < 1e-4
    assert 0.5e-4 < float(solution.channel.split("=")[1]) < 2e-4


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_numpy_makes_no_copy_of_the_matrix(dtype, order, sparse_problem):
    matrix = np.array(sparse_problem[0], dtype, order=order)
    matrix.flags.writeable = False
    tracemalloc.start()
    scgamp.solve(sparse_problem[2], matrix, **MODEL)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < matrix.nbytes / 10


@pytest.mark.parametrize("ensemble", ["dct", "fourier", "pooling"])
def test_a_design_is_a_linear_operator(ensemble):
    design = scgamp.design([[2, 0], [1, 1], [0, 2]], n=100, delta=3, ensemble=ensemble)
    matrix, rng = scgamp.export(design), np.random.default_rng(0)
    x, s = rng.standard_normal((100, 4)).view(complex), rng.standard_normal(600).view(complex)
    assert np.allclose(design @ x, matrix @ x) and np.allclose(s @ design, s @ matrix)
    assert np.allclose(design.as_linear_operator().H @ s, matrix.conj().T @ s)
    assert np.allclose(lsqr(design, matrix @ x[:, 0].real, atol=1e-12, btol=1e-12)[0], x[:, 0].real)
    assert np.array_equal(pickle.loads(pickle.dumps(design)) @ x, design @ x)
    assert np.allclose(design.base_matrix, np.array([[2, 0], [1, 1], [0, 2]]) / 3)


def test_a_callback_may_call_scgamp_on_one_thread(sparse_problem):
    x, design = sparse_problem[1], scgamp.design(n=600, delta=0.5)
    y = scgamp.measure(x, design, MODEL["channel"])
    solution = scgamp.solve(y, design.as_linear_operator(), **MODEL, threads=1)
    assert np.mean((solution.estimate - x) ** 2) < 1e-4


def test_a_python_denoiser_matches_the_built_in_one(sparse_problem):
    matrix, _, y = sparse_problem
    denoisers = [scgamp.Denoiser(soft_threshold, variance=2 / 50**2), "soft-threshold:lambda=50"]
    channel = "linear:noise-var=1e-3"
    ours, built_in = (scgamp.solve(y, matrix, prior=prior, channel=channel).estimate for prior in denoisers)
    assert np.allclose(ours, built_in, atol=1e-9) and ours.any()

    options = {
        "n": 600,
        "delta": 0.5,
        "trials": 2,
        "plain": True,
        "max_iterations": 5,
        "assumed_channel": channel,
    }
    ours, built_in = (
        scgamp.simulate(**MODEL, assumed_prior=prior, **options).points[0] for prior in denoisers
    )
    assert ours.trials[1].mse == pytest.approx(built_in.trials[1].mse)
    assert ours.predicted_mse == pytest.approx(built_in.predicted_mse, rel=1e-4)


def test_a_callbacks_exception_comes_back_as_it_is(sparse_problem):
    matrix, _, y = sparse_problem

    def fail(*_):
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        scgamp.solve(y, matrix, prior=fail, channel=MODEL["channel"])
    with pytest.raises(KeyError, match="mine"):
        scgamp.solve(y, LinearOperator(matrix.shape, fail, fail, dtype=float), **MODEL)
    with pytest.raises(TypeError, match="pair"):
        scgamp.solve(y, matrix, prior=lambda r, f: r / f, channel=MODEL["channel"])
    with pytest.raises(ValueError, match="returned 1 numbers"):
        scgamp.solve(y, matrix, prior=lambda r, f: (r[:1], 1.0), channel=MODEL["channel"])


def test_a_doubtful_estimate_warns(sparse_problem):
    matrix, _, y = sparse_problem
    with pytest.warns(scgamp.DoubtWarning, match="iteration-limit"):
        assert scgamp.solve(y, matrix, **MODEL, max_iterations=2).status == "iteration-limit"


ENDLESS = {"max_iterations": 10**9, "tolerance": 0}


@pytest.mark.parametrize(
    "call",
    [
        lambda: scgamp.solve(
            np.sin(np.arange(500)) / 3, design=scgamp.design(n=1000, delta=0.5), **MODEL, **ENDLESS
        ),
        lambda: scgamp.simulate(**MODEL, n=1000, delta=0.5, **ENDLESS),
        lambda: scgamp.solve(
            np.ones(1100), np.random.default_rng(0).normal(size=(1100, 1000)), **MODEL, **ENDLESS
        ),
        lambda: scgamp.thresholds("two-point:p=0.6", "phase-retrieval", design="band:omega=100,lambda=20000"),
        lambda: scgamp.design(optimize=True, **MODEL, n=10**6),
    ],
)
def test_another_thread_runs_during_a_call_and_can_interrupt_it(call):
    timer = threading.Timer(0.2, signal.raise_signal, [signal.SIGINT])
    # A shell that starts the tests in the background leaves the signal ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            call()
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, before)
    for thread in threading.enumerate():
        if thread.name == "scgamp":
            thread.join(60)
            assert not thread.is_alive()


def test_the_package_needs_only_numpy():
    script = "import scgamp, sys; assert not {'scipy', 'matplotlib', 'sklearn'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_table_of_measurements_gives_a_table_of_estimates(sparse_problem):
    matrix, x, y = sparse_problem
    table = np.c_[y, -y, matrix @ x[::-1]]
    solution = scgamp.solve(table, matrix, **MODEL)
    assert np.mean((solution.estimate - np.c_[x, -x, x[::-1]]) ** 2) < 1e-4 and len(solution.runs) == 3
    assert np.array_equal(scgamp.solve(table.T, matrix, **MODEL).estimate, solution.estimate.T)
    assert pickle.loads(pickle.dumps(solution)) == solution


@pytest.mark.parametrize("in_design", [True, False])
def test_a_picture_that_is_sparse_in_a_basis(in_design):
    rng = np.random.default_rng(0)
    picture = idctn(rng.standard_normal((32, 64)) * (rng.random((32, 64)) < 0.05), norm="ortho")
    basis = {"basis": "dct", "shape": picture.shape}
    design = scgamp.design(delta=0.5, **(basis if in_design else {"n": picture.size}))
    y = scgamp.measure(picture, design, "linear")
    solution = scgamp.solve(y, design=design, channel="linear", **({} if in_design else basis))
    assert np.allclose(solution.estimate, picture, atol=1e-3)
    assert np.allclose(design @ picture.ravel(), y) and np.allclose(y @ design, y @ scgamp.export(design))
    assert scgamp.design(design, delta=0.6).basis == design.basis


def test_probabilities_a_start_and_a_callback(sparse_problem, command):
    matrix, x, y = sparse_problem
    seen = []
    found = scgamp.solve(y, matrix, channel="linear", method="gamp", start=x, callback=seen.append)
    assert [state.iteration for state in seen] == list(range(found.iterations + 1))
    assert np.array_equal(seen[0].estimate, x)
    assert found.probabilities[abs(x) > 0.1].min() > 0.999 and np.median(found.probabilities) < 0.1

    np.savez("d.npz", A=matrix, x=x, y=y)
    files = {"matrix": "d.npz:A", "start": "d.npz:x", "out": "x.npy", "probabilities": "p.npy"}
    command("solve", "d.npz:y", channel="linear", method="gamp", **files)
    assert np.array_equal(np.load("p.npy"), found.probabilities)

    with pytest.raises(ZeroDivisionError):
        scgamp.solve(y, matrix, channel="linear", callback=lambda state: 1 / 0)
    with pytest.warns(scgamp.DoubtWarning, match="time ran out"):
        scgamp.solve(y, matrix, channel="linear", time_limit=1e-9)


def test_a_table_of_y_has_a_table_of_atoms_for_each(sparse_problem):
    matrix, signs = sparse_problem[0][:, :450], np.random.default_rng(1).choice([-1, 1], (450, 3))
    found = scgamp.solve(matrix @ signs, matrix, prior="two-point:p=0.5", channel="linear")
    assert found.probabilities.shape == (3, 450, 2)
    assert np.allclose(found.runs[2].probabilities[:, 1], signs[:, 2] > 0)
