"""DIA-NN matrices and featureCounts tables, whose samples are headed by the paths of their run files."""

import re

from pairmark.io.ids import rough_ids
from pairmark.io.measurements import Measurements, samples_in_columns
from pairmark.io.table import Table

_DIANN_ANNOTATION = re.compile(
    r"protein(group|ids|names)|genes|firstproteindescription|n(proteotypic)?sequences|proteotypic"
    r"|(stripped|modified)sequence|precursor(charge|id)"
)
_FEATURECOUNTS_ANNOTATION = ["geneid", "chr", "start", "end", "strand", "length"]
_RUN_ENDING = re.compile(r"\.?(Aligned\.(sortedByCoord\.)?out)?\.(bam|sam|raw|d|mzml|wiff|dia)$", re.I)


def is_diann(table: Table) -> bool:
    matrix = table.header[0] == "Protein.Group" or table.header[:2] == ["Genes", "N.Sequences"]
    return matrix and "run" not in table.keys


def read_diann(table: Table, sample_ids: list[set[str]]) -> Measurements:
    columns = [p for p, key in enumerate(table.keys) if not _DIANN_ANNOTATION.fullmatch(key)]
    found = samples_in_columns(table, "DIA-NN", table.text(table.find("precursorid") or 0), columns)
    contaminants = [name.startswith(("cRAP-", "Cont_", "CON__", "contam_")) for name in found.names]
    found.drop_features(contaminants, "tagged as contaminants")
    found.zeros_are_missing()
    return _name_runs(found, sample_ids)


def is_featurecounts(table: Table) -> bool:
    return table.keys[:6] == _FEATURECOUNTS_ANNOTATION


def read_featurecounts(table: Table, sample_ids: list[set[str]]) -> Measurements:
    columns = [p for p in range(6, len(table.header)) if table.numeric[p] or _RUN_ENDING.search(table.header[p])]
    found = samples_in_columns(table, "featureCounts", table.text(0), columns)
    found.notes.append("The values are raw counts, not scaled for library size; zero is a count.")
    return _name_runs(found, sample_ids)


def _name_runs(found: Measurements, sample_ids: list[set[str]]) -> Measurements:
    """Use the form of the paths that the samples file uses, or else the shortest that is unique."""
    names = [re.split(r"[\\/]", path)[-1] for path in found.ids]
    forms = [[_RUN_ENDING.sub("", n) for n in names], [n.rpartition(".")[0] for n in names], names]
    forms = [form for form in forms if all(form) and len(set(form)) == len(form)] + [found.ids]
    ids = max(forms, key=lambda form: max((len(rough_ids(form) & each) for each in sample_ids), default=0))
    if ids != found.ids:
        found.notes.append("Sample ids are the names of the run files, without their folders.")
    found.ids = ids
    return found
