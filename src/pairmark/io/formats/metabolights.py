"""MetaboLights assignment files (MAF) and ISA-Tab sample files."""

import re

from pairmark.io.measurements import Measurements, samples_in_columns
from pairmark.io.table import Table
from pairmark.names import fold

_ANNOTATION = re.compile(
    r"database.*|chemicalformula|smiles|inchi.*|metaboliteidentification|chemicalshift|multiplicity|taxid"
    r"|species|reliability|uri|searchengine.*|smallmoleculeabundance.*|masstocharge|fragmentation"
    r"|modifications|charge|retentiontime|"
)
_ISA_COLUMN = re.compile(r"(?:Factor Value|Characteristics|Comment) ?\[(.+)\]")


def is_maf(table: Table) -> bool:
    return {"databaseidentifier", "metaboliteidentification"} <= set(table.keys)


def read_maf(table: Table) -> Measurements:
    others = [p for p, key in enumerate(table.keys) if not _ANNOTATION.fullmatch(key)]
    # Submitters add annotation of their own in front of the last standard column.
    last = max((p for p, key in enumerate(table.keys) if key.startswith("smallmoleculeabund")), default=0)
    parts = ["metaboliteidentification", "chemicalshift", "masstocharge", "retentiontime"]
    columns = [table.text(table.keys.index(key)) for key in parts if key in table.keys]
    rows = [f"row {number}" for number in range(1, len(table.cells) + 1)]
    names = [" ".join(filter(None, cells)) or row for row, *cells in zip(rows, *columns)]
    found = samples_in_columns(table, "MetaboLights MAF", names, [p for p in others if p > last])
    found.distinguish_names(rows, "their row")
    return found


def plain_isa_columns(table: Table, clinical: set[str]) -> Table:
    """Drop an ISA-Tab file's ontology columns, and call `Factor Value[Gender]` Gender."""
    if not {"sourcename", "samplename"} <= set(table.keys):
        return table
    filler = ("termsourceref", "termaccessionnumber", "protocolref", "unit")
    names = ["" if key in filler else name for name, key in zip(table.header, table.keys)]
    short = [match[1] if (match := _ISA_COLUMN.fullmatch(name)) else name for name in names]
    header = [n if fold(n) in clinical or short.count(s) > 1 else s for n, s in zip(names, short)]
    return Table(table.name, header, table.cells, "ISA-Tab", table.decimal, reread=table.reread)
