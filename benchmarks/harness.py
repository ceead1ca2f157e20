"""Timing pairmark and its peers."""

import io
import json
import os
import shutil
import statistics
import subprocess
import sys
import tarfile
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import psutil

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared" / "data"
FIRST_RELEASE = "fba1e56"


class UnavailableError(Exception):
    """A peer or a data set is not installed."""


def timed(job: Callable[[], Any], runs: int = 1) -> tuple[float, Any]:
    """The median seconds, and the last answer."""
    seconds = []
    for _ in range(runs):
        start = time.perf_counter()
        answer = job()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), answer


def timed_fairly(job: Callable[[], Any]) -> tuple[float, Any]:
    """The median of three runs, or one run of a job that takes over a minute."""
    return in_turn(partial(timed, job))[0]


def in_turn(*jobs: Callable[[], Any]) -> list[Any]:
    """Each job's median answer, which starts with its seconds. They take turns, as a shared machine's speed drifts.

    There are three rounds, of which a job that takes over a minute runs only the first.
    """
    answers = [[job()] for job in jobs]
    for _ in range(2):
        for job, own in zip(jobs, answers):
            if own[0][0] <= 60:
                own.append(job())
    return [sorted(own, key=lambda answer: answer[0])[len(own) // 2] for own in answers]


def peer(job: str, x: Any, y: Any, runs: int = 1, **given: Any) -> tuple[float, Any]:
    """An R peer's median seconds, not counting its start-up or reading, and its answer."""
    if shutil.which("Rscript") is None:
        raise UnavailableError("R is not installed")
    with tempfile.TemporaryDirectory() as name:
        folder, values = Path(name), np.ascontiguousarray(x, dtype=float)
        values.tofile(folder / "x.bin")
        given |= {"samples": len(values), "features": values.shape[1], "y": np.asarray(y, dtype=int), "runs": runs}
        (folder / "given.json").write_text(json.dumps(given, default=np.ndarray.tolist))
        finished = subprocess.run(
            ["Rscript", Path(__file__).with_name("peers.R"), job, folder], capture_output=True, text=True
        )
        if finished.returncode:
            raise UnavailableError(f"{job} is not installed" if finished.returncode == 3 else finished.stderr[-300:])
        found = json.loads((folder / "answer.json").read_text())
    return found["seconds"], np.array(found["answer"])


class PeakMemory:
    """The most gigabytes that a process held, sampled while the block runs."""

    def __init__(self, pid: int | None = None) -> None:
        self._process, self._done, self.gigabytes = psutil.Process(pid), threading.Event(), 0.0
        self._watcher = threading.Thread(target=self._watch)

    def _watch(self) -> None:
        try:
            while True:
                self.gigabytes = max(self.gigabytes, self._process.memory_info().rss / 1e9)
                if self._done.wait(0.02):
                    return
        except psutil.NoSuchProcess:
            return

    def __enter__(self) -> PeakMemory:
        self._watcher.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._done.set()
        self._watcher.join()


def command(*arguments: Any, **environment: str) -> tuple[float, float]:
    """The seconds and peak gigabytes of a whole pairmark process."""
    start = time.perf_counter()
    line = [sys.executable, "-m", "pairmark", *map(str, arguments)]
    with (
        subprocess.Popen(
            line, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, env=os.environ | environment
        ) as child,
        PeakMemory(child.pid) as memory,
    ):
        complaints = child.communicate()[1]
    if child.returncode:
        raise RuntimeError(complaints.decode())
    return time.perf_counter() - start, memory.gigabytes


def command_fairly(*arguments: Any, **environment: str) -> tuple[float, float]:
    """The same for the median of three runs, or one run of a command that takes over a minute."""
    return in_turn(partial(command, *arguments, **environment))[0]


@contextmanager
def first_release() -> Iterator[dict[str, str]]:
    """The environment in which Python runs pairmark 0.1.0, from this clone's history and with the same libraries."""
    archive = subprocess.run(["git", "archive", FIRST_RELEASE, "src"], cwd=ROOT, capture_output=True)
    if archive.returncode:
        raise UnavailableError(f"this clone lacks the commit {FIRST_RELEASE}")
    with tempfile.TemporaryDirectory() as folder, tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
        yield {"PYTHONPATH": f"{folder}/src"}


def cohort_folder(name: str) -> Path:
    if not (SHARED / name).is_dir():
        raise UnavailableError(f"the cohort {name} is not in ../shared/data")
    return SHARED / name


def _spelled(seconds: float) -> str:
    return (
        f"{seconds * 1000:.3g} ms"
        if seconds < 1
        else f"{seconds:.3g} s"
        if seconds < 999
        else f"{seconds / 3600:.3g} h"
    )


def row(
    job: str, ours: float, theirs: float, target: float, gigabytes: float = 0, limit: float = np.inf, agrees: Any = True
) -> None:
    """One line of the table. A `target` under 1 allows pairmark to be that much slower than the reference."""
    ratio = theirs / ours
    verdict = "answers differ" if not agrees else "met" if ratio >= target and gigabytes <= limit else "missed"
    memory = f"{gigabytes:.2f} GB" if gigabytes else ""
    ratios = (f"{value:,.0f}" if value >= 100 else f"{value:.3g}" for value in (ratio, target))
    print(
        f"| {job} | {_spelled(ours)} | {_spelled(theirs)} | {' | '.join(ratios)} | {memory} | {verdict} |", flush=True
    )
