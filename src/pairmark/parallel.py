"""Running independent tasks on threads, with the same results at any thread count."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ContextDecorator
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import joblib
from threadpoolctl import ThreadpoolController

from pairmark.errors import InputError
from pairmark.specs.parts import Progress, RunSpec


@dataclass(frozen=True)
class Workers:
    """A number of threads, and where to report their progress."""

    count: int = 1
    progress: Progress | None = None
    stop: threading.Event = field(default_factory=threading.Event)

    @classmethod
    def create(cls, spec: RunSpec) -> Workers:
        """No number of jobs means every CPU this process may use; negative ones count back, as in scikit-learn."""
        if spec.n_jobs == 0:
            raise InputError("The number of jobs cannot be 0. Leave it out to use every CPU.")
        count = -1 if spec.n_jobs is None else spec.n_jobs
        if count < 0:
            count += joblib.cpu_count() + 1
        return cls(max(1, count), spec.progress, spec.cancel or threading.Event())

    def serial(self) -> Workers:
        """For use inside a task: one thread, which gives up when the outer run is interrupted."""
        return Workers(1, None, self.stop)

    def map[Item, Answer](self, task: Callable[[Item], Answer], items: Iterable[Item], step: str = "") -> list[Answer]:
        """Every item's answer, in the items' order. A named `step` is reported as it goes."""
        waiting = deque(enumerate(items))
        answers: dict[int, Answer] = {}
        total = len(waiting)
        finished = count(1)
        self.report(step, 0, total)

        def work() -> None:
            try:
                while (entry := _take(waiting)) is not None:
                    self.check_stop()
                    answers[entry[0]] = task(entry[1])
                    self.report(step, next(finished), total)
            finally:
                waiting.clear()

        others = min(self.count, total) - 1
        if others < 1:
            work()
            return list(answers.values())
        # The calling thread takes tasks too. Left waiting, it costs short jobs most of their second core.
        with ThreadPoolExecutor(others) as pool:
            try:
                futures = [pool.submit(work) for _ in range(others)]
                work()
                for future in futures:
                    future.result()
            except KeyboardInterrupt:
                self.stop.set()
                raise
        return [answers[place] for place in range(total)]

    def check_stop(self) -> None:
        """Give up if the run was interrupted or cancelled. Long tasks call this as they go."""
        if self.stop.is_set():
            raise CancelledError

    def report(self, step: str, done: int, total: int) -> None:
        """Pass progress on, if the step is named and anyone listens."""
        if step and total and self.progress:
            self.progress(step, done, total)


def _take[Item](waiting: deque[Item]) -> Item | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None


def spans(total: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` that cover `total`."""
    size = max(1, size)
    return [slice(start, min(start + size, total)) for start in range(0, total, size)]


class _SingleThreadedBlas(ContextDecorator):
    """Holds BLAS to one thread, so that our own threads neither oversubscribe nor change a rounding.

    The limit is process-wide, so overlapping users are counted and the last one out restores it.
    """

    def __init__(self) -> None:
        self._controller: Any = None
        self._limit: Any = None
        self._forget_users()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forget_users)

    def _forget_users(self) -> None:
        self._lock = threading.Lock()
        self._users = 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._controller = self._controller or ThreadpoolController()
                self._limit = self._controller.limit(limits=1, user_api="blas")
            self._users += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.restore_original_limits()


single_threaded_blas = _SingleThreadedBlas()
