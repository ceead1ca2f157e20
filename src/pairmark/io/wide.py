"""A plain matrix: which way round it is, and which of its cells are measurements."""

import re
from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd

from pairmark.errors import InputError
from pairmark.io.cells import cell_text, is_measurement
from pairmark.io.ids import (
    SAMPLE_HEADING,
    best_column,
    candidate_ids,
    id_candidates,
    is_id_heading,
    is_row_counter,
    overlap,
    rough_ids,
)
from pairmark.io.measurements import Measurements
from pairmark.io.numbers import keep_columns, read_numbers
from pairmark.io.sample_table import information_table
from pairmark.io.table import Table
from pairmark.names import examples, fold

FEATURE_HEADING = re.compile(
    r"(feature|gene|protein|probe|probeset|metabolite|compound|analyte|assay|transcript|peptide|marker"
    r"|biomarker|variable|lipid|ensembl|ensemblgene|otu)s?(id|ids|name|names|symbol)?|symbol|idref|uniprot"
)
_ANNOTATION_HEADING = re.compile(
    r"entrez(gene)?(id)?|geneid|chr|chrom|chromosome|start|end|strand|(gene)?length|mz|rt|mass|retentiontime"
    r"|rowmz|rowid|rowretentiontime|pubchem(id|cid)?|description"
)
_SUMMARIES = ("total", "totals", "grand total", "sum", "mean", "average")
_LABEL_HEADINGS = ("label", "class", "group")


@dataclass
class Hints:
    """What the caller knows. Names are folded; `sample_ids` has a set for each possible id column."""

    orientation: str
    id_column: str | None
    sample_ids: list[set[str]]
    clinical: set[str]
    exclude: set[str]
    known_features: set[str]


def read_wide(table: Table, hints: Hints) -> Measurements:
    if len(table.header) < 2 and not table.in_memory:
        raise InputError(
            f"{table.name} has only one column. Separate ids and measurements by commas, semicolons or tabs."
        )
    columns = id_candidates(table, hints.id_column)
    # A later column that the caller needs, such as the subject, is the last resort for ids.
    columns.sort(key=lambda p: p > 0 and fold(table.header[p]) in hints.clinical)
    candidates = candidate_ids(table, columns)
    position, matches = best_column(candidates, hints.sample_ids)
    label = 1 if len(table.header) > 2 and not table.numeric[1] and is_row_counter(table, 0) else 0
    orientation = hints.orientation
    if orientation == "auto":
        orientation = _settle_orientation(table, hints, position, label, matches)
    found = _by_rows(table, hints, position) if orientation == "rows" else _by_columns(table, hints, label)
    found.drop_samples([fold(name) in _SUMMARIES for name in found.ids], "a spreadsheet's total or average")
    if orientation == "columns":
        found.drop_features([fold(name) in _SUMMARIES for name in found.names], "a total or average")
    return found


def _settle_orientation(table: Table, hints: Hints, position: int, label: int, matches: int) -> str:
    across, down = set(map(fold, table.header)), set(map(fold, table.text(label)))
    header_ids = rough_ids(table.header[label + 1 :]) if hints.sample_ids else set()
    header_matches = max((overlap(header_ids, ids) for ids in hints.sample_ids), default=0)
    corner = table.keys[label]
    # A column of counts can hold a few numeric ids by chance.
    if header_matches and position != label and not is_id_heading(table.header[position]):
        matches = 0
    evidence = [
        (bool(matches), bool(header_matches)),
        (len(across & hints.known_features), len(down & hints.known_features)),
        (hints.id_column is not None and fold(hints.id_column) in across, False),
        (bool(across & hints.clinical), bool(down & hints.clinical)),
        (False, _has_label_row(table, label)),
        (bool(SAMPLE_HEADING.fullmatch(table.keys[position])), bool(FEATURE_HEADING.fullmatch(corner))),
        # With no match on either axis, the join gives the better message.
        (not matches and (table.in_memory or bool(hints.sample_ids)), False),
    ]
    for rows, columns in evidence:
        if rows != columns:
            return "rows" if rows > columns else "columns"
    raise InputError(
        f"It is not clear which way round {table.name} is. Give --orientation rows if "
        f"{examples(table.text(position), 3)} are samples, or --orientation columns if "
        f"{examples(table.header[label + 1 :], 3)} are."
    )


def _has_label_row(table: Table, label: int) -> bool:
    """MetaboAnalyst puts each sample's class in the row below its name."""
    if fold(table.text(label)[0]) in _LABEL_HEADINGS:
        return True
    if table.numeric[label + 1 :].any() or len(table.cells) < 2 or len(table.header) < 4:
        return False
    first, last = ([cell_text(cell) for cell in table.cells.iloc[row, label + 1 :]] for row in (0, -1))
    classes = all(first) and 1 < len(set(first)) < len(first) and not any(map(is_measurement, first))
    return classes and any(map(is_measurement, last))


def _by_rows(table: Table, hints: Hints, position: int) -> Measurements:
    folded = list(map(fold, table.header))
    has_ids = _holds_ids(table, hints, position)
    rest = [p for p in range(len(folded)) if p != position or not has_ids]
    aside = {p for p in rest if not folded[p] or folded[p] in hints.exclude or folded[p] in hints.clinical}
    # A second id, such as a numeric subject id, is never a measurement.
    aside |= {p for p in rest if SAMPLE_HEADING.fullmatch(table.keys[p])}
    numbers = read_numbers(table, [p for p in rest if p not in aside])
    labels = numbers.mostly_text(axis=0)
    labels[labels] = [folded[p] not in hints.known_features for p in numbers.positions[labels]]
    numbers.refuse_stray(columns=~labels)
    ids = table.text(position) if has_ids else [str(row + 1) for row in range(len(table.cells))]
    names = [table.header[p] for p in numbers.positions]
    found = Measurements(table.name, table.format, "rows", numbers.values, ids, names)
    found.drop_features(labels, None)
    excluded = {p for p in aside if folded[p] in hints.exclude and folded[p] not in hints.clinical}
    found.record("columns", "excluded on request", [table.header[p] for p in sorted(excluded)])
    found.record("columns", "no heading", [f"column {p + 1}" for p in sorted(aside) if not folded[p]])
    about = sorted(aside - excluded | set(numbers.positions[labels].tolist()))
    found.information = table.part(slice(None), about)
    if labels.any():
        found.notes.append(f"Columns of text are not features: {examples(compress(names, labels), 10)}.")
    found.notes.append(
        f"Sample ids are in the column {table.header[position] or 'without a heading'!r}."
        if has_ids
        else "No column holds sample ids, so samples are numbered from 1."
    )
    return found


def _holds_ids(table: Table, hints: Hints, position: int) -> bool:
    name = fold(table.header[position])
    if hints.sample_ids or not name or is_id_heading(name) or name == fold(hints.id_column or ""):
        return True
    if name in hints.clinical | hints.known_features or (table.in_memory and table.numeric[position]):
        return False
    return not all(map(is_measurement, filter(None, table.text(position)))) or all(
        text.isdigit() for text in table.text(position)
    )


def _by_columns(table: Table, hints: Hints, label: int) -> Measurements:
    names = table.text(label)
    folded = list(map(fold, names))
    rest = [p for p in range(label + 1, len(table.header)) if table.header[p]]
    across = rough_ids(table.header)
    listed = max(hints.sample_ids, key=lambda ids: len(ids & across), default=set())
    numbers = read_numbers(table, rest)
    expected = np.array([rough_ids([table.header[p]]) <= listed for p in rest], dtype=bool)
    headed = np.array([bool(_ANNOTATION_HEADING.fullmatch(table.keys[p])) for p in rest], dtype=bool)
    annotation = ~expected & (headed | numbers.mostly_text(axis=0))
    excluded = np.array([fold(table.header[p]) in hints.exclude for p in rest], dtype=bool)
    is_sample = ~annotation & ~excluded
    about = np.array([name in hints.clinical or name in _LABEL_HEADINGS for name in folded], dtype=bool)
    if numbers.stray.any():
        wholly_text = numbers.words[:, is_sample].any(axis=1) & np.isnan(numbers.values[:, is_sample]).all(1)
        about |= wholly_text & np.array([name not in hints.known_features for name in folded])
    unwanted = np.array([name in hints.exclude for name in folded], dtype=bool)
    numbers.refuse_stray(rows=~about & ~unwanted, columns=is_sample)
    samples = numbers.positions[is_sample]
    values = keep_columns(numbers.values, is_sample)
    ids = [table.header[p] for p in samples]
    found = Measurements(table.name, table.format, "columns", values.T, ids, names)
    found.annotation = table.texts([label, *numbers.positions[annotation]])
    rows = table.cells.iloc[about].iloc[:, samples].to_numpy(dtype=object)
    information = pd.DataFrame(rows.T, columns=list(compress(names, about)), dtype=object)
    found.information = information_table(table.name, information, table.decimal)
    found.drop_features(about, None)
    headings = [table.header[p] for p in rest]
    found.record("columns", "annotation, not a sample", list(compress(headings, annotation & ~excluded)))
    found.record("samples", "excluded on request", list(compress(headings, excluded)))
    unnamed = [f"column {p + 1}" for p in range(label + 1, len(table.header)) if not table.header[p]]
    found.record("columns", "no heading", unnamed)
    return found
