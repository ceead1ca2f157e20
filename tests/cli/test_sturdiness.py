import errno
import json
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import numpy as np
import pytest

import pairmark as pm
from pairmark.output_folder import replace_result, require_room

LINE = ["baseline", "features.csv", "--samples", "samples.csv", "--outcome", "group", "--case", "Sick"]
LINE += ["--panel", "f0", "--origin", "independent", "--draws", "3", "--out", "out"]
forks = pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")


def contents(folder):
    paths = (path for path in Path(folder).rglob("*") if path.is_file() and path.name != ".lock")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def result(tag, *names):
    record = json.dumps({"versions": {"pairmark": tag}, "files": names}).encode()
    return dict.fromkeys(names, tag.encode()) | {"run.json": record}


def test_force_replaces_the_result_and_nothing_else(files, cli):
    cli(*LINE)
    Path("out/notes.txt").write_text("mine")
    before = contents("out")
    assert "--force" in cli(*LINE, "--seed", 1, status=2)
    assert contents("out") == before
    cli(*LINE, "--force", "--no-size-curve")
    assert set(before) - set(contents("out")) == {"size_curve.csv", "figures/size_curve.svg", "figures/size_curve.pdf"}


def test_the_users_own_file_is_never_overwritten(tmp_path):
    (tmp_path / "summary.csv").write_text("mine")
    with pytest.raises(pm.InputError, match="did not write"):
        replace_result(tmp_path, result("new", "summary.csv"), force=True)
    assert contents(tmp_path) == {"summary.csv": b"mine"}


@pytest.mark.parametrize(
    ("error", "status"), [(OSError(errno.ENOSPC, "No space left on device"), 2), (KeyboardInterrupt(), 130)]
)
def test_a_full_disk_or_ctrl_c_while_writing_leaves_the_earlier_result_whole(files, cli, monkeypatch, error, status):
    cli(*LINE)
    before, syncs = contents("out"), count(1)

    def fail(descriptor):
        if next(syncs) % 4 == 0:
            raise error

    monkeypatch.setattr(os, "fsync", fail)
    cli(*LINE, "--force", "--seed", 1, status=status)
    assert contents("out") == before
    cli(*LINE[:-1], "fresh", status=status)
    assert not Path("fresh").exists()


@forks
def test_sigkill_at_every_step_of_a_swap_never_leaves_a_mixture(tmp_path):
    old, new = result("old", "a.csv", "figures/b.svg", "gone.csv"), result("new", "a.csv", "figures/b.svg", "added.csv")

    def die_at(step):
        renames, replace = count(), Path.replace
        Path.replace = lambda *paths: os.kill(os.getpid(), signal.SIGKILL) if next(renames) == step else replace(*paths)
        replace_result(tmp_path / str(step), new, force=True)

    for step in count():
        folder = tmp_path / str(step)
        replace_result(folder, old, force=False)
        child = multiprocessing.get_context("fork").Process(target=die_at, args=(step,))
        child.start()
        child.join()
        if not child.exitcode:
            break
        if (folder / "run.json").exists():
            assert old.items() <= contents(folder).items()
        require_room(folder, force=True)
        assert {name: own for name, own in contents(folder).items() if not name.startswith(".")} == old
    assert step > 10
    assert contents(folder) == new


def test_runs_that_share_a_folder_leave_one_whole_result(tmp_path):
    results = [result(str(n), *(f"{name}.csv" for name in range(n, n + 20))) for n in range(6)]

    def attempt(files, folder, force):
        try:
            replace_result(tmp_path / folder, files, force)
        except pm.InputError:
            return False
        return True

    with ThreadPoolExecutor(6) as pool:
        assert sum(pool.map(lambda files: attempt(files, "careful", False), results)) == 1
        assert all(pool.map(lambda files: attempt(files, "forced", True), results))
    assert contents(tmp_path / "careful") in results
    assert contents(tmp_path / "forced") in results


def test_ctrl_c_stops_a_long_scan():
    script = (
        "import signal, numpy as np, pairmark as pm\n"
        # A shell that starts the tests in the background hands down an ignored SIGINT.
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "X, y = np.random.default_rng(0).random((1500, 40_000), 'f4'), np.arange(1500) % 2\n"
        "pm.KTSPClassifier().fit(X[:, :50], y); print(flush=True)\n"
        "pm.KTSPClassifier(n_jobs=2).fit(X, y); print('finished')"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as child:
        child.stdout.readline()
        time.sleep(1.5)
        child.send_signal(signal.SIGINT)
        out, err = child.communicate()
    assert "KeyboardInterrupt" in err
    assert "finished" not in out


@pytest.mark.parametrize("module", ["cyclopts", "numpy", "numba"])
def test_ctrl_c_during_start_up_gives_one_message(files, module):
    script = (
        "import signal, sys\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "def interrupt(event, arguments):\n"
        f"    if event == 'import' and arguments[0].startswith('{module}.'):\n"
        "        try: signal.raise_signal(signal.SIGINT)\n"
        "        except KeyboardInterrupt: pass\n"
        "sys.addaudithook(interrupt)\n"
        "from pairmark.cli import main; main()"
    )
    ended = subprocess.run([sys.executable, "-c", script, *LINE], capture_output=True, text=True, check=False)
    assert (ended.returncode, ended.stderr) == (130, "pairmark: Interrupted. No result was left half written.\n")
    assert not Path("out").exists()


def _margins(seed):
    X, y = pm.datasets.simulate_confounded("floor", 400, 900, random_state=seed)
    return pm.KTSPClassifier(covariates=["age", "sex"], n_jobs=2).fit(X, y).decision_function(X)


@forks
def test_threads_and_forked_processes_give_the_same_answers():
    expected = [_margins(seed) for seed in range(4)]
    with ThreadPoolExecutor(4) as threads:
        assert np.array_equal(list(threads.map(_margins, range(4))), expected)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: sys.exit(not np.array_equal(_margins(0), expected[0]))
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_kernels_compile_where_no_cache_can_be_written():
    from pairmark.jit import kernel

    namespace = {}
    # Numba finds nowhere to cache a function that has no file, just as in a read-only install.
    exec("def double(x):\n    return 2 * x", namespace)
    assert kernel(namespace["double"])(21) == 42
