"""Recognising the format of the features from their content."""

import csv
import re
from pathlib import Path

from pairmark.io.files import Text, file_kind, is_path, open_text, reading
from pairmark.io.formats import gct, geo, h5ad, long, maxquant, metabolights, mwtab, olink, runs, somascan
from pairmark.io.formats.delimited import read_delimited
from pairmark.io.formats.excel import read_sheet, sheet_table
from pairmark.io.measurements import Measurements
from pairmark.io.sources import read_table
from pairmark.io.table import Table
from pairmark.io.wide import Hints, read_wide


def read_measurements(source: object, sheet: str | int | None, decimal: str | None, hints: Hints) -> Measurements:
    if hasattr(type(source), "obs_names"):
        return h5ad.read_anndata(source, "the AnnData object")
    if is_path(source):
        kind = file_kind(path := Path(source))
        if kind == "h5ad":
            return h5ad.read_h5ad(path)
        if kind in ("text", "gzip"):
            return _from_text(open_text(path), decimal, hints)
        if kind == "excel":
            rows = read_sheet(path, sheet, "--sheet")
            if olink.is_wide(rows):
                return olink.read_olink_wide(path.name, rows, decimal)
            return _from_table(sheet_table(path.name, rows, decimal), hints)
    return _from_table(read_table(source, "features", sheet, "--sheet", decimal), hints)


def _from_text(text: Text, decimal: str | None, hints: Hints) -> Measurements:
    head = text.head[:100_000].lstrip()
    if head.startswith(("!Series_", "!Sample_", "!series_matrix")):
        return geo.read_series_matrix(text, decimal)
    if re.match(r"#1\.[23]\s", head):
        return gct.read_gct(text, decimal)
    if head.startswith("#METABOLOMICS WORKBENCH"):
        return mwtab.read_mwtab(text, decimal)
    if "^HEADER" in head[:200]:
        return somascan.read_adat(text)
    if wide_olink := re.search(r'^"?OlinkID"?([,;\t])"?OID\d', head, re.MULTILINE):
        with reading(text.name, "an Olink export"):
            rows = list(csv.reader(text.lines(), delimiter=wide_olink[1]))
        if olink.is_wide(rows):
            return olink.read_olink_wide(text.name, rows, decimal)
    return _from_table(read_delimited(text, decimal), hints)


def _from_table(table: Table, hints: Hints) -> Measurements:
    found = _by_headings(table, hints)
    found.headings = table.header
    return found


def _by_headings(table: Table, hints: Hints) -> Measurements:
    if olink.is_long(table):
        return olink.read_olink_long(table)
    if metabolights.is_maf(table):
        return metabolights.read_maf(table)
    if maxquant.is_protein_groups(table):
        return maxquant.read_protein_groups(table)
    if runs.is_diann(table):
        return runs.read_diann(table, hints.sample_ids)
    if runs.is_featurecounts(table):
        return runs.read_featurecounts(table, hints.sample_ids)
    if hints.orientation == "auto" and (columns := long.long_columns(table, hints.id_column)):
        return long.read_long(table, *columns)
    return read_wide(table, hints)
