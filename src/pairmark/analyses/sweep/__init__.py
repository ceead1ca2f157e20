"""Random panels of several sizes against all the features, for many outcomes at once."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pairmark.adjust.residuals import TRANSFORMS
from pairmark.analyses.baseline.panels import NamedPanel, match_panels
from pairmark.analyses.record import analysis
from pairmark.analyses.sweep.assembly import assemble
from pairmark.analyses.sweep.folder import FolderStore, Manifest, MemoryStore, Store
from pairmark.analyses.sweep.named_panels import judge_named_panels
from pairmark.analyses.sweep.outcomes import eligibility, outcome_statuses, sharing_groups
from pairmark.analyses.sweep.pieces import Job, Piece
from pairmark.analyses.sweep.runners import runner_for
from pairmark.cohort.cohort import keep_complete, lacking_values, pop_labels
from pairmark.cohort.description import digest
from pairmark.cohort.splits import deal
from pairmark.cohort.table import as_table, split_table
from pairmark.errors import InputError
from pairmark.evaluation.random_panels import informative_pool, require_pool
from pairmark.learners.choice import choose_learner, describe_learner
from pairmark.learners.fold import Features
from pairmark.memory import require_memory
from pairmark.names import examples, find_name
from pairmark.omissions import LeftOut
from pairmark.parallel import Progress, Workers
from pairmark.randomness import generator
from pairmark.results.sweep import Sweep, SweepForecast
from pairmark.settings import as_list, require_choice, require_count

_SIZES = (5, 50, 100, 500, 1000)


@analysis
def sweep(
    X: Any,
    outcomes: Any,
    *,
    covariates: Any = None,
    sizes: Any = None,
    draws: int = 100,
    holdout: float | None = None,
    bootstraps: int = 100,
    folds: int = 5,
    learner: Any = "linear",
    subgroups: Mapping[str, Any] | None = None,
    panels: Mapping[str, Any] | None = None,
    panel_draws: int = 999,
    exact: bool = False,
    transform: str = "auto",
    groups: Any = None,
    categorical: Any = None,
    out: str | os.PathLike[str] | None = None,
    report: bool = True,
    scheduler: Any = None,
    shard: tuple[int, int] | str | None = None,
    dry_run: bool = False,
    random_state: int = 0,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> Any:
    """For each outcome, compare random panels of each size with all the features and the covariates alone.

    Returns a `Sweep`; a `SweepForecast` for a dry run; and None for a shard whose fellows have not finished.

    Parameters
    ----------
    outcomes : DataFrame
        One column per outcome: 1, 0, or blank for someone not at risk. See `outcomes_from_dates`.
    covariates : list of columns, optional
        These join every model.
    sizes : list of int, optional
        By default those of 5, 50, 100, 500 and 1,000 that are below the number of features.
    subgroups : {outcome: boolean per sample}, optional
        Restrict an outcome to some people, such as one sex.
    panels : {outcome: list of features}, optional
        Panels chosen without these samples, each tested against up to `panel_draws` random ones.
    exact : bool
        Give every pattern of people at risk a fit of its own, even in a large cohort. This can be very slow.
    out : folder, optional
        Keep finished pieces here, so that the same call resumes.
    report : bool
        Also write the tables and the report to `out`.
    scheduler : address or dask.distributed.Client, optional
        Run on a cluster.
    shard : (i, n) or "i/n", optional
        Run only the i-th of n shares of the work, counting from 1.

    The other parameters are those of `pairmark.baseline`.
    """
    workers = Workers.create(n_jobs, progress)
    table, subject_labels = pop_labels(as_table(X), groups, "The subjects", covariates)
    names, status = outcome_statuses(outcomes, table.index, subgroups)
    if leaked := [name for name in names if name in table.columns]:
        raise InputError(f"The outcome {examples(leaked)} is also a feature or covariate. Remove it from those.")
    values, feature_names, coded = split_table(table, covariates, categorical)
    kept, incomplete = keep_complete(table.index, lacking_values(coded, subject=subject_labels))
    # Samples that cannot be used are marked as not at risk, which spares the matrix a copy.
    status[:, ~kept] = -1
    subjects = None if subject_labels is None else pd.factorize(subject_labels, use_na_sentinel=False)[0]
    strata = np.vstack([status == 1, status.max(axis=0) >= 0])
    partition = deal(strata, subjects, folds, holdout, generator(random_state, "splits"))
    counts = eligibility(names, status, partition)
    eligible = counts[counts["skipped"] == ""]
    if eligible.empty:
        raise InputError(f"No outcome can be tested: {names[0]!r}, for one, has {counts['skipped'][0]}.")
    status = status[eligible.index]
    pool, flat = informative_pool(values, feature_names, None)
    model = choose_learner(learner, False, random_state)
    sets = {"covariates": coded} if coded else {}
    features = Features(values, sets, subjects, require_choice("transform", transform, TRANSFORMS))
    sharing = sharing_groups(status >= 0, np.mean(partition.parts != 0), len(feature_names), exact)
    bootstraps = require_count("The number of bootstraps", bootstraps, 0, 10_000)
    job = Job(features, status, partition, sharing, pool, model, bootstraps, random_state, workers)
    sizes, draws = _checked_sizes(sizes, pool), require_count("The number of draws", draws, 1, 100_000)
    pieces = job.pieces(sizes, draws)
    named, unmatched = _named_panels(panels, names, eligible["outcome"].tolist(), feature_names, pool)
    forecast = _forecast(job, pieces, counts)
    if dry_run:
        return forecast
    require_memory(forecast.memory, "This sweep", "Use fewer features or --jobs, or a larger machine.")
    settings = {
        "samples": int(kept.sum()),
        "features": len(feature_names),
        "covariates": list(coded.names),
        "sizes": sizes,
        "draws": draws,
        "holdout": holdout,
        "folds": partition.tested,
        "bootstraps": bootstraps,
        "learner": model.name,
        "learner_settings": describe_learner(model),
        "transform": transform,
        "by_subject": subjects is not None,
        "exact": bool(exact),
        "shared_covariance": any(
            eligible["at_risk"].iloc[own].min() < (status[own].max(axis=0) >= 0).sum() for own in sharing
        ),
        "panels": {each.name: [feature_names[column] for column in each.columns] for each in named.values()},
        "panel_draws": require_count("The number of panel draws", panel_draws, 1, 100_000),
        "seed": int(random_state),
    }
    manifest = Manifest(
        settings=settings,
        inputs=_fingerprints(job, [*feature_names, *names]),
        outcomes=list(eligible[["outcome", "cases", "at_risk", "test_cases"]].itertuples(index=False)),
        groups=sharing,
        pieces=pieces,
        costs=[job.seconds(piece) for piece in pieces],
        left_out=[*incomplete, *flat, *_skipped(counts), *unmatched],
    )
    result = _run(job, manifest, named, out, scheduler, _checked_shard(shard, out))
    if result is not None and out is not None and report:
        result.destination = Path(out)
    return result


def load_sweep(folder: str | os.PathLike[str]) -> Sweep:
    """Put together the sweep in a folder, without the data. An unfinished one is an error that says what is missing."""
    store = FolderStore(Path(folder))
    if missing := store.unfinished():
        raise InputError(f"The sweep in {folder} is unfinished: {missing}. Run that again to complete it.")
    return assemble(store)


def _run(
    job: Job,
    manifest: Manifest,
    named: dict[int, NamedPanel],
    out: str | os.PathLike[str] | None,
    scheduler: Any,
    shard: tuple[int, int] | None,
) -> Sweep | None:
    store: Store = MemoryStore(manifest) if out is None else FolderStore.claim(Path(out), manifest)
    # A resumed sweep keeps the pieces it was started with.
    job.groups, own = store.manifest.groups, store.manifest.pieces
    if shard is not None and isinstance(store, FolderStore):
        store.note_shards(shard[1])
        own = [piece for piece, number in zip(own, store.manifest.shard_of(shard[1])) if number == shard[0]]
    waiting = [piece for piece in own if not store.has(piece)]
    with runner_for(job, scheduler) as run:
        run(waiting, lambda place, tally: store.put(waiting[place], tally), "Sweeping")
        if shard is not None and not all(map(store.has, store.manifest.pieces)):
            return None
        if named and store.get_panels() is None:
            store.put_panels(judge_named_panels(job, named, manifest.settings["panel_draws"], run))
    return assemble(store)


def _checked_sizes(sizes: Any, pool: np.ndarray) -> list[int]:
    chosen = as_list(sizes) or [size for size in _SIZES if size < len(pool)] or [1]
    checked = sorted({require_count("A panel size", size, 1, 10**7) for size in chosen})
    require_pool(pool, checked[-1])
    return checked


def _checked_shard(shard: Any, out: Any) -> tuple[int, int] | None:
    if shard is None:
        return None
    parts = [str(part).strip() for part in (shard.split("/") if isinstance(shard, str) else shard)]
    if len(parts) != 2 or not all(part.isdecimal() for part in parts) or not 1 <= int(parts[0]) <= int(parts[1]):
        raise InputError(f"A shard is written I/N, with I from 1 to N, such as 3/8; not {shard!r}.")
    if out is None:
        raise InputError("A shard needs an `out` folder that all the shards share.")
    return int(parts[0]), int(parts[1])


def _named_panels(
    panels: Mapping[str, Any] | None, names: list[str], eligible: list[str], features: list[str], pool: np.ndarray
) -> tuple[dict[int, NamedPanel], list[LeftOut]]:
    if not panels:
        return {}, []
    by_outcome = {find_name(name, names, "outcome", "the outcomes"): as_list(own) for name, own in panels.items()}
    matched, left_out = match_panels(by_outcome, features)
    for panel in matched:
        require_pool(np.setdiff1d(pool, panel.columns), len(panel.columns))
    return {eligible.index(panel.name): panel for panel in matched if panel.name in eligible}, left_out


def _skipped(counts: pd.DataFrame) -> list[LeftOut]:
    by_reason = counts[counts["skipped"] != ""].groupby("skipped")["outcome"]
    return [LeftOut("outcomes", str(reason), len(own), tuple(own)) for reason, own in by_reason]


def _forecast(job: Job, pieces: list[Piece], counts: pd.DataFrame) -> SweepForecast:
    seconds = sum(map(job.seconds, pieces)) + job.partition.tested * sum(
        map(job.seconds_per_fold, range(len(job.groups)))
    )
    fits = sum((piece.last_draw - piece.first_draw) * (piece.last_outcome - piece.first_outcome) for piece in pieces)
    memory = job.features.memory_needed(job.workers.count) + job.status.size * (8 + 2 * job.workers.count)
    return SweepForecast(counts, fits, seconds / job.workers.count, memory)


def _fingerprints(job: Job, names: list[str]) -> dict[str, str]:
    features = job.features
    clinical = [job.partition.parts, *([] if features.subjects is None else [features.subjects])]
    for covariates in features.covariates.values():
        clinical += [*covariates.values.T, np.full(len(covariates.values), sum(map(bool, covariates.levels)))]
    return {
        "feature values": digest(features.values, job.workers),
        "outcomes": digest(job.status.T, job.workers),
        "covariates and splits": digest(np.array(clinical, dtype=float).T, job.workers),
        "names": hashlib.sha256("\0".join(names).encode()).hexdigest(),
    }
