"""Reading a study: measurements and sample information, joined by sample id."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from pairmark.errors import InputError
from pairmark.io import ids
from pairmark.io.cells import check_decimal
from pairmark.io.feature_names import check_feature_names, map_features
from pairmark.io.files import is_path, open_text
from pairmark.io.formats.gct import read_cls
from pairmark.io.formats.metabolights import plain_isa_columns
from pairmark.io.measurements import Measurements
from pairmark.io.recognise import read_measurements
from pairmark.io.sample_table import keyed_samples, sample_columns, sample_index
from pairmark.io.sources import read_table
from pairmark.io.table import Table
from pairmark.io.wide import Hints
from pairmark.names import examples, find_name, fold
from pairmark.omissions import LeftOut

LAYOUTS = {"rows": "samples in rows", "columns": "samples in columns", "long": "one row for each value"}


@dataclass(eq=False, repr=False)
class Study:
    """Features and sample information with one index. NaN is missing, and -inf is a non-detect."""

    features: pd.DataFrame
    samples: pd.DataFrame
    left_out: list[LeftOut] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    format: str = "DataFrame"
    orientation: str = "rows"

    def __repr__(self) -> str:
        return f"<Study: {len(self.features):,} samples, {self.features.shape[1]:,} features, {self.format}>"


def read_study(
    features: object,
    samples: object = None,
    *,
    clinical: Iterable[str] = (),
    exclude: Iterable[str] = (),
    known_features: Iterable[str] = (),
    orientation: str = "auto",
    id_column: str | None = None,
    sheet: str | int | None = None,
    samples_sheet: str | int | None = None,
    decimal: str | None = None,
    feature_map: object = None,
    map_to: str | None = None,
) -> Study:
    """Read measurements and sample information from files, or from pandas, polars or AnnData objects.

    `clinical` names the columns needed in `.samples`, which are never features. `exclude` drops columns
    of the features table. `known_features` helps to tell which way round that table is.
    """
    if orientation not in ("auto", "rows", "columns"):
        raise InputError(f"--orientation must be auto, rows or columns, not {orientation!r}.")
    check_decimal(decimal)
    needed, unwanted, known = ([n] if isinstance(n, str) else list(n) for n in (clinical, exclude, known_features))
    hints = Hints(orientation, id_column, [], *(set(map(fold, names)) for names in (needed, unwanted, known)))
    if samples is None and samples_sheet is not None:
        samples = features
    cls_file = Path(samples) if is_path(samples) and ".cls" in map(str.lower, Path(samples).suffixes[-2:]) else None
    table = None
    if samples is not None and not cls_file:
        table = read_table(samples, "samples", samples_sheet, "--samples-sheet", decimal)
        table = plain_isa_columns(table, hints.clinical)
        hints.sample_ids = list(_id_columns(table, id_column).values())
    found = read_measurements(features, sheet, decimal, hints)
    ids.check_ids(found.ids, found.source)
    if cls_file:
        table = read_cls(open_text(cls_file), found)
    _check_id_column(id_column, found, table)
    _exclude(found, unwanted, hints)
    information = _sample_information(found, table, needed, hints)
    if feature_map is not None or map_to is not None:
        map_features(found, feature_map, map_to)
    check_feature_names(found)
    if not found.values.size or np.isnan(np.fmax.reduce(found.values, axis=None)):
        raise InputError(
            f"{found.source} holds no measurements of any sample. Check that it is the table of features, "
            "and --orientation, --sheet and --decimal."
        )
    notes = [f"{found.source} was read as {found.format}, with {LAYOUTS[found.orientation]}.", *found.notes]
    if samples is None:
        notes.append(f"With no samples file, these were taken as features: {examples(found.names, 12)}.")
    matrix = pd.DataFrame(found.values, information.index, pd.Index(found.names, dtype=str), copy=False)
    return Study(matrix, information, found.left_out, notes, found.format, found.orientation)


def _id_columns(table: Table, id_column: str | None) -> dict[int, set[str]]:
    return ids.candidate_ids(table, ids.id_candidates(table, id_column, anywhere=True))


def _check_id_column(id_column: str | None, found: Measurements, table: Table | None) -> None:
    headings = [*found.headings, *(table.header if table else [])]
    if id_column is not None and fold(id_column) not in map(fold, headings):
        find_name(id_column, headings, "--id-column", found.source + (f" or {table.name}" if table else ""))


def _exclude(found: Measurements, unwanted: list[str], hints: Hints) -> None:
    if not unwanted:
        return
    available = [*found.names, *found.headings, *(found.information.header if found.information else [])]
    present = set(map(fold, available))
    for name in unwanted:
        if fold(name) not in present:
            find_name(name, available, "column to --exclude", found.source)
    drop = hints.exclude - hints.clinical
    found.drop_features([fold(name) in drop for name in found.names], "excluded on request")


def _sample_information(found: Measurements, table: Table | None, needed: list[str], hints: Hints) -> pd.DataFrame:
    """Columns of the samples file, then the features file's own under any other names."""
    parts = [] if table is None else [_join(found, table, needed, hints.id_column)]
    index = sample_index(found.ids)
    if embedded := found.information:
        taken = {fold(name) for part in parts for name in part}
        positions = [p for p, name in enumerate(embedded.header) if fold(name) not in taken]
        parts.append(sample_columns(embedded, positions, needed))
    if needed:
        clinical = np.array([fold(name) in hints.clinical for name in found.names], dtype=bool)
        moved = pd.DataFrame(found.values[:, clinical], columns=np.array(found.names, dtype=object)[clinical])
        taken = {fold(name) for part in parts for name in part}
        parts.append(moved[[name for name in moved if fold(name) not in taken]].replace(-np.inf, np.nan))
        found.drop_features(clinical, None)
    frame = pd.concat([pd.DataFrame(index=index), *(part.set_axis(index) for part in parts)], axis=1)
    for name in needed:
        # The id column can serve as the subject.
        if fold(name) not in map(fold, frame) and fold(name) in map(fold, table.header if table else []):
            frame[name] = found.ids
        where = f"{table.name} or {found.source}" if table else found.source
        present = fold(name) in map(fold, frame)
        find_name(name, list(frame) if present else [*frame, *found.names], "column", where)
    return frame


def _join(found: Measurements, table: Table, needed: list[str], id_column: str | None) -> pd.DataFrame:
    position, shared = ids.best_column(_id_columns(table, id_column), [ids.rough_ids(found.ids)])
    theirs = table.text(position)
    if not shared:
        ids.refuse_unmatched(found.ids, found.source, theirs, table.name)
    frame = keyed_samples(table, position, needed)
    places = ids.match_ids(found.ids, theirs)
    matched = places[places >= 0]
    if 2 * len(matched) < min(len(found.ids), len(theirs)):
        ids.refuse_unmatched(found.ids, found.source, theirs, table.name)
    found.drop_samples(places < 0, "not in the samples file")
    unmatched = np.setdiff1d(np.arange(len(theirs)), matched)
    found.record("samples", "not in the features file", [theirs[row] for row in unmatched])
    found.notes.append(f"{table.name} was joined by its column {table.header[position] or 'of row names'!r}.")
    return frame.iloc[matched]
