"""MaxQuant's proteinGroups.txt."""

import re

from pairmark.errors import InputError
from pairmark.io.measurements import Measurements, samples_in_columns
from pairmark.io.table import Table

_QUANTITIES = ("LFQ intensity ", "Reporter intensity corrected ", "Intensity ")
_FLAGS = {
    "reverse": "MaxQuant decoy hits",
    "potentialcontaminant": "MaxQuant contaminants",
    "contaminant": "MaxQuant contaminants",
    "onlyidentifiedbysite": "identified by MaxQuant only from a modification site",
}


def is_protein_groups(table: Table) -> bool:
    return {"proteinids", "majorityproteinids"} <= set(table.keys)


def read_protein_groups(table: Table) -> Measurements:
    for prefix in _QUANTITIES:
        if columns := [p for p, name in enumerate(table.header) if name.startswith(prefix)]:
            break
    else:
        raise InputError(f"{table.name} has no intensity column for each sample. Use MaxQuant's own file.")
    # With several TMT experiments, a bare channel number is the sum over them.
    columns = [p for p in columns if not re.fullmatch(r"Reporter.*corrected \d+", table.header[p])] or columns
    found = samples_in_columns(table, "MaxQuant", table.text(table.keys.index("proteinids")), columns)
    found.ids = [name.removeprefix(prefix) for name in found.ids]
    for heading, key in zip(table.header, table.keys):
        if key in _FLAGS and heading in found.annotation:
            found.drop_features(found.annotation[heading] == "+", _FLAGS[key])
    found.zeros_are_missing()
    found.notes.append(f"The values are the {prefix.strip()!r} columns.")
    return found
