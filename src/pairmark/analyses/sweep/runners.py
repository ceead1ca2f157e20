"""Where a sweep's pieces run: on this process's threads, or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from pairmark.analyses.sweep.pieces import GivenPanels, Job, Piece
from pairmark.errors import InputError, import_extra
from pairmark.evaluation.bootstrap import Bootstrapped

Work = Piece | GivenPanels
Runner = Callable[[Sequence[Work], Callable[[int, Bootstrapped], None], str], None]
"""Runs some work under a named step, and hands over each item's place and answer as it is finished."""

_CONNECT_SECONDS = 20


@contextmanager
def runner_for(job: Job, scheduler: object) -> Iterator[Runner]:
    """`scheduler` is None, a Dask scheduler's address, or a connected Client, which is left open."""
    if scheduler is None:

        def on_threads(work: Sequence[Work], finished: Callable[[int, Bootstrapped], None], step: str) -> None:
            job.workers.map(lambda place: finished(place, job.run(work[place])), range(len(work)), step)

        yield on_threads
        return
    distributed = import_extra("distributed", "cluster", "Running on a cluster")
    if not isinstance(scheduler, str):
        yield _Cluster(distributed, scheduler, job).run
        return
    try:
        client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answered at {scheduler}: {error}") from error
    with client:
        yield _Cluster(distributed, client, job).run


class _Cluster:
    """Sends the job to each worker once. Workers that join later fetch it from their peers."""

    def __init__(self, distributed: ModuleType, client: Any, job: Job) -> None:
        self._distributed, self._client, self._job = distributed, client, job
        self._sent: Any = None

    def run(self, work: Sequence[Work], finished: Callable[[int, Bootstrapped], None], step: str) -> None:
        client = self._client
        if work and self._sent is None:
            self._job.workers.report("Waiting for a worker", 0, 1)
            client.wait_for_workers(1)
            self._job.workers.report("Waiting for a worker", 1, 1)
            (self._sent,) = client.scatter([self._job], broadcast=True, hash=False)
        # In order of priority, so that each worker finishes a fold before it prepares the next.
        places = {
            client.submit(_run, self._sent, _Opaque(item), priority=-place, pure=False): place
            for place, item in enumerate(work)
        }
        try:
            for done, future in enumerate(self._distributed.as_completed(list(places), loop=client.loop), start=1):
                finished(places.pop(future), future.result())
                future.release()
                self._job.workers.report(step, done, len(work))
        except (self._distributed.KilledWorker, self._distributed.CancelledError) as error:
            raise InputError(
                f"The cluster lost the work ({error}). Workers may be short of memory. Finished pieces are kept: "
                "run the same command again."
            ) from error
        finally:
            client.cancel(list(places))


class _Opaque:
    """Keeps Dask from looking inside a tuple for tasks of its own."""

    def __init__(self, item: Work) -> None:
        self.item = item


def _run(job: Job, work: _Opaque) -> Bootstrapped:
    return job.run(work.item)
