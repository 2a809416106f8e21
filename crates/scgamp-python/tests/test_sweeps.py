"""However a sweep is split, it gives exactly the plain run's numbers."""

import multiprocessing
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import pytest
from distributed import Client, LocalCluster

import scgamp

SWEEP = {
    "prior": "two-point:p=0.6",
    "channel": "phase-retrieval",
    "design": "band:omega=3,lambda=8,taper=0.7",
    "n": 2000,
    "delta": "0.3,0.5,0.7",
    "trials": 5,
}


@pytest.fixture(scope="module")
def plain():
    return scgamp.simulate(**SWEEP)


def test_threads(plain):
    with ThreadPoolExecutor(3) as executor:
        assert scgamp.simulate(**SWEEP, executor=executor) == plain


@pytest.mark.parametrize("method", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods())))
def test_processes(method, plain):
    with ProcessPoolExecutor(2, multiprocessing.get_context(method)) as executor:
        for _ in range(2):
            assert scgamp.simulate(**SWEEP, executor=executor, checkpoint="saved.jsonl") == plain
        assert executor.submit(scgamp.simulate, **SWEEP).result() == plain


def test_a_dask_cluster(plain):
    shrink = {**SWEEP, "assumed_prior": lambda r, f: (r / (1 + f), 1 / (1 + f)), "max_iterations": 3}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        assert scgamp.simulate(**SWEEP, executor=client.get_executor()) == plain
        assert scgamp.simulate(**shrink, executor=client) == scgamp.simulate(**shrink)
        assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_shards_from_python_and_from_the_command(plain, command):
    first, second = (scgamp.simulate(**SWEEP, shard=(number, 3)) for number in (1, 2))
    Path("1.json").write_text(first.to_json())
    Path("2.json").write_text(second.to_json())
    Path("3.json").write_text(scgamp.Simulation(command("simulate", **SWEEP, shard="3/3")).to_json())
    assert scgamp.merge([second, first], Path("3.json")) == plain
    assert command("merge", "1.json", "2.json", "3.json") == plain.to_dict()
    with pytest.raises(ValueError, match="shard 3/3"):
        scgamp.merge(first, second)


def test_checkpoints_merge(plain):
    for number in (1, 2):
        scgamp.simulate(**SWEEP, shard=(number, 2), checkpoint=f"{number}.jsonl")
    assert scgamp.merge("1.jsonl", "2.jsonl") == plain
    old = Path(__file__).parents[2] / "scgamp-cli/tests/releases/0.1.0"
    assert scgamp.merge(old / "checkpoint.jsonl", old / "shard.json") == scgamp.merge(old / "sweep.json")


def test_a_killed_sweep_resumes(plain):
    saved = Path("saved.jsonl")
    script = f"import scgamp; scgamp.simulate(**{ {**SWEEP, 'trials': 10**5} }, checkpoint='{saved}')"
    with subprocess.Popen([sys.executable, "-c", script]) as run:
        while run.poll() is None and (not saved.exists() or saved.read_text().count("\n") < 4):
            time.sleep(0.005)
        run.kill()
    before = saved.read_text().count("\n")
    assert before >= 4 and scgamp.simulate(**SWEEP, checkpoint=saved) == plain
    assert saved.read_text().count("\n") - before < 15


def test_a_checkpoint_tells_denoisers_apart():
    def run(variance):
        def shrink(r, f):
            return r / (1 / variance + f), 1 / (1 / variance + f)

        return scgamp.simulate(**SWEEP, assumed_prior=shrink, max_iterations=2, checkpoint="saved.jsonl")

    assert run(1.0) == run(1.0)
    with pytest.raises(ValueError, match="assumed_prior"):
        run(2.0)
