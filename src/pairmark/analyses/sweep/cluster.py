"""Running a sweep's pieces on a Dask cluster."""

import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from distributed import Client, KilledWorker, WorkerPlugin, as_completed, get_worker
from distributed.client import ClosedClientError

from pairmark.analyses.sweep.pieces import Job, Work
from pairmark.errors import InputError
from pairmark.evaluation.bootstrap import Bootstrapped

_CONNECT_SECONDS = 20
_LOST = (KilledWorker, CancelledError, ClosedClientError, OSError)


@contextmanager
def cluster_for(job: Job, scheduler: object) -> Iterator[Cluster]:
    """`scheduler` is an address, or a connected Client, which is left open."""
    with ExitStack() as stack:
        client: Any = scheduler
        if isinstance(scheduler, str):
            try:
                client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
            except (OSError, ValueError) as error:
                raise InputError(f"No Dask scheduler answered at {scheduler}: {error}") from error
            stack.enter_context(client)
        cluster = Cluster(client, job)
        stack.callback(cluster.release)
        yield cluster


class _Holder(WorkerPlugin):
    """Keeps the job on every worker, present and future. Dask's memory manager drops the copies of scattered data."""

    def __init__(self, job: Job) -> None:
        self.job = job


class _Opaque:
    """Keeps Dask from looking inside a tuple for tasks of its own."""

    def __init__(self, item: Work) -> None:
        self.item = item


def _run(holder: str, work: _Opaque) -> Bootstrapped:
    plugin = get_worker().plugins[holder]
    assert isinstance(plugin, _Holder)
    return plugin.job.run(work.item)


class Cluster:
    def __init__(self, client: Any, job: Job) -> None:
        self._client, self._job = client, job
        self._holder: str | None = None
        self._waiting: dict[Any, int] = {}

    def run(self, work: Sequence[Work], finished: Callable[[int, Bootstrapped], None], step: str) -> None:
        for done, (place, measured) in enumerate(self._results(work) if work else (), start=1):
            finished(place, measured)
            self._job.workers.report(step, done, len(work))

    def _results(self, work: Sequence[Work]) -> Iterator[tuple[int, Bootstrapped]]:
        client = self._client
        try:
            if self._holder is None:
                self._job.workers.report("Waiting for a worker", 0, 1)
                client.wait_for_workers(1)
                self._job.workers.report("Waiting for a worker", 1, 1)
                self._holder = f"pairmark-{uuid.uuid4().hex}"
                client.register_plugin(_Holder(self._job), name=self._holder)
            # In order of priority, so that each worker finishes a fold before it prepares the next.
            self._waiting = {
                client.submit(_run, self._holder, _Opaque(item), priority=-place, pure=False): place
                for place, item in enumerate(work)
            }
            for future in as_completed(list(self._waiting), loop=client.loop):
                yield self._waiting.pop(future), future.result()
                future.release()
        except _LOST as error:
            raise InputError(
                "The cluster lost the work: its scheduler has stopped, or its workers are short of memory. Finished "
                "pieces are kept: run the same command again."
            ) from error

    def release(self) -> None:
        if self._holder is not None and self._client.status == "running":
            with suppress(*_LOST):
                self._client.cancel(list(self._waiting))
                self._client.unregister_worker_plugin(self._holder)
