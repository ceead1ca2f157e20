"""Where a sweep's pieces run: on this process's threads, or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from pairmark.analyses.sweep.pieces import Job, Work
from pairmark.errors import import_extra
from pairmark.evaluation.bootstrap import Bootstrapped

Runner = Callable[[Sequence[Work], Callable[[int, Bootstrapped], None], str], None]
"""Runs some work under a named step, and hands over each item's place and answer as it is finished."""


@contextmanager
def runner_for(job: Job, scheduler: object) -> Iterator[Runner]:
    """`scheduler` is None, a Dask scheduler's address, or a connected Client, which is left open."""
    if scheduler is None:

        def on_threads(work: Sequence[Work], finished: Callable[[int, Bootstrapped], None], step: str) -> None:
            job.workers.map(lambda place: finished(place, job.run(work[place])), range(len(work)), step)

        yield on_threads
        return
    import_extra("distributed", "cluster", "Running on a cluster")
    from pairmark.analyses.sweep.cluster import cluster_for

    with cluster_for(job, scheduler) as cluster:
        yield cluster.run
