"""Olink NPX exports, long and wide."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pairmark.arrays import Bools
from pairmark.errors import InputError
from pairmark.io.cells import cell_text, name_key
from pairmark.io.formats.long import read_long
from pairmark.io.measurements import Measurements
from pairmark.io.numbers import read_numbers
from pairmark.io.sample_table import information_table
from pairmark.io.table import Table
from pairmark.names import fold
from pairmark.omissions import LeftOut

_CONTROL_PREFIXES = ("controlsample", "negctrl", "negativecontrol", "platecontrol", "samplecontrol")
_CONTROL_ASSAYS = ("incubationcontrol", "amplificationcontrol", "extensioncontrol", "detectioncontrol")
_CONTROL_ASSAYS_SHORT = ("incctrl", "ampctrl", "extctrl", "detctrl")
_FOOTERS = ("lod", "missingdatafreq", "normalization", "maxlod", "platelod", "lloq", "uloq", "assaywarning")
_ANNOTATIONS = ("panel", "assay", "uniprotid", "olinkid")
_CONTROLS = "Olink control samples"


def is_long(table: Table) -> bool:
    return {"sampleid", "npx"} <= set(table.keys) and table.find("olinkid", "assay") is not None


def read_olink_long(table: Table) -> Measurements:
    sample = table.keys.index("sampleid")
    ids = pd.Series(table.text(sample), dtype=object)
    control = ids.isin([text for text in ids.unique() if name_key(text).startswith(_CONTROL_PREFIXES)])
    control |= _flagged(table, ["sampletype"], ("control", "ctrl"))
    if control.all():
        raise InputError(f"{table.name} marks every sample as a control. Export the study's samples too.")
    # Controls go first, because their ids recur on every plate.
    table = table.rows(~control.to_numpy())
    feature = table.keys.index("olinkid" if "olinkid" in table.keys else "assay")
    found = read_long(table, sample, feature, table.keys.index("npx"))
    found.record("samples", _CONTROLS, list(ids[control].unique()))
    flags = ["qcwarning", "sampleqc", "assaywarning", "assayqc"]
    failed = _flagged(table, flags, ("fail", "excluded"))
    if failed.any():
        rows = pd.Index(found.ids).get_indexer(pd.Index(table.text(sample))[failed])
        found.values[rows, pd.Index(found.names).get_indexer(pd.Index(table.text(feature))[failed])] = np.nan
        found.left_out.append(LeftOut("values", "failed Olink's quality control", int(failed.sum())))
    about = {name_key(str(name)): list(column) for name, column in found.annotation.items()}
    codes, found.names = found.names, about.get("assay", found.names)
    _finish(found, codes, about.get("assaytype"), int(_flagged(table, flags, ("warn",)).sum()), "values")
    return found


def _flagged(table: Table, keys: list[str], words: tuple[str, ...]) -> Bools:
    flagged = np.zeros(len(table.cells), dtype=bool)
    for key in set(keys) & set(table.keys):
        column = table.column(table.keys.index(key))
        marks = [cell for cell in column.dropna().unique() if any(word in fold(cell) for word in words)]
        flagged |= column.isin(marks).to_numpy()
    return flagged


def is_wide(rows: Sequence[Sequence[object]]) -> bool:
    return {"assay", "olinkid"} <= {name_key(cell_text(row[0])) for row in rows[:10] if row}


def read_olink_wide(name: str, rows: Sequence[Sequence[object]], decimal: str | None) -> Measurements:
    labels = [name_key(cell_text(row[0])) if row else "" for row in rows]
    top = labels.index("olinkid")
    about = {cell_text(rows[i][0]): list(map(cell_text, rows[i])) for i in range(top + 1) if labels[i]}
    by_key = {name_key(heading): row for heading, row in about.items()}
    assays, codes = by_key["assay"], by_key["olinkid"]
    body = [i for i in range(top + 1, len(rows)) if labels[i] and labels[i] not in _FOOTERS]
    short = [i for i in range(top) if labels[i] in _ANNOTATIONS and len(rows[i]) < len(codes)]
    if ragged := short + [i for i in body if len(rows[i]) != len(codes)]:
        raise InputError(f"{name}, row {ragged[0] + 1}, is not as long as the header. Export it again.")
    cells = pd.DataFrame([rows[i] for i in body], [i + 1 for i in body], range(len(codes)), dtype=object)
    table = Table(name, assays, cells, "", decimal)
    measured = [p for p in range(1, len(codes)) if codes[p]]
    numbers = read_numbers(table, measured)
    numbers.refuse_stray()
    found = Measurements(name, "", "rows", numbers.values, table.text(0), [assays[p] for p in measured])
    headings = [key for key in about if name_key(key) in _ANNOTATIONS]
    found.annotation = pd.DataFrame({key: [about[key][p] for p in measured] for key in headings})
    panels = by_key.get("panel", codes)
    extra = [p for p in range(1, len(codes)) if assays[p] and not codes[p]]
    information = pd.DataFrame({f"{assays[p]} ({panels[p]})": table.text(p) for p in extra})
    found.information = information_table(name, information, decimal) if extra else None
    warned = sum(fold(text).startswith("warn") for p in extra for text in table.text(p))
    found.drop_samples([labels[i].startswith(_CONTROL_PREFIXES) for i in body], _CONTROLS)
    _finish(found, [codes[p] for p in measured], None, warned, "sample and panel combinations")
    return found


def _finish(found: Measurements, codes: list[str], types: list[str] | None, warned: int, unit: str) -> None:
    found.format = "Olink NPX"
    controls = [
        name_key(name).startswith(_CONTROL_ASSAYS + _CONTROL_ASSAYS_SHORT) or "ctrl" in fold(kind)
        for name, kind in zip(found.names, types or [""] * len(codes))
    ]
    found.drop_features(controls, "Olink internal control assays")
    found.distinguish_names([code for code, control in zip(codes, controls) if not control], "their OlinkID")
    found.notes.append("NPX is on a log2 scale. Values below the limit of detection are kept as measured.")
    if warned:
        found.notes.append(f"{warned:,} {unit} carry an Olink QC warning, and are kept.")
