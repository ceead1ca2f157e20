"""One study, written in many forms, reads back the same."""

import csv
import gzip
import io
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pairmark.io import read_study

IDS = ["0001", "0002", "01", "1", "0005", "0006"]
NAMES = ["IL-6", "1,6-anhydro glucose", "Größe (µm)", "TNF; total"]
SAMPLES = pd.DataFrame({"group": list("ababab"), "age": range(40, 46)}, pd.Index(IDS, name="sample_id"))
cells = st.one_of(st.floats(-1e6, 1e6), st.sampled_from([np.nan, -np.inf, 0.0, 0.1]))
matrices = st.lists(cells, min_size=24, max_size=24).map(lambda v: np.reshape([0.25, *v[1:]], (6, 4)))


@given(
    values=matrices,
    layout=st.sampled_from(["rows", "columns", "long", "R"]),
    dialect=st.sampled_from([",.", ";,", ";.", "\t.", "\t,"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    newline=st.sampled_from(["\n", "\r\n"]),
    missing=st.sampled_from(["", "NA", "n/a", "-", "#N/A"]),
    non_detect=st.sampled_from(["<LOD", "ND", "< 0.05"]),
    extras=st.sets(st.sampled_from(["title", "blank", "trailing", "spaces", "gzip"])),
)
def test_text(tmp_path_factory, values, layout, dialect, encoding, newline, missing, non_detect, extras):
    def spell(value):
        if np.isnan(value):
            return missing
        return non_detect if np.isinf(value) else repr(float(value)).replace(".", dialect[1])

    rows = [["sample_id", *NAMES], *([i, *map(spell, row)] for i, row in zip(IDS, values))]
    if layout == "columns":
        rows = [list(row) for row in zip(*rows)]
    elif layout == "long":
        body = [[row[0], name, cell] for row in rows[1:] for name, cell in zip(NAMES, row[1:])]
        rows = [["sample", "feature", "value"], *body]
    elif layout == "R":
        rows[0] = NAMES
    rows = [[f" {cell} " for cell in row] for row in rows] if "spaces" in extras else rows
    rows = [[*row, ""] for row in rows] if "trailing" in extras else rows
    rows = [*rows[:3], [], *rows[3:], []] if "blank" in extras else rows
    rows = [["Plate report"], [], *rows] if "title" in extras else rows
    text = io.StringIO()
    csv.writer(text, delimiter=dialect[0], lineterminator=newline).writerows(rows)
    content = text.getvalue().encode(encoding)
    path = tmp_path_factory.mktemp("forms") / "features.csv"
    path.write_bytes(gzip.compress(content) if "gzip" in extras else content)
    study = read_study(path, SAMPLES.iloc[::-1])
    assert (list(study.features.index), list(study.features)) == (IDS, NAMES)
    np.testing.assert_array_equal(study.features, values)
    assert list(study.samples["age"]) == list(range(40, 46))


@pytest.mark.parametrize("form", ["xlsx", "xlsx columns", "parquet", "pandas", "polars", "anndata", "h5ad"])
def test_binary_files_and_objects(tmp_path, form):
    values = np.random.default_rng(0).normal(size=(6, 4)).round(5)
    values[1, 2] = np.nan
    frame = pd.DataFrame(values, SAMPLES.index, NAMES)
    source = tmp_path / f"features.{form.split()[0]}"
    if form.startswith("xlsx"):
        (frame.T if "columns" in form else frame).to_excel(source, startrow=2, startcol=1)
    elif form == "parquet":
        frame.to_parquet(source)
    elif form == "pandas":
        source = frame
    elif form == "polars":
        source = pytest.importorskip("polars").DataFrame({"id": IDS, **dict(zip(NAMES, values.T))})
    else:
        from scipy.sparse import csr_matrix

        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            data = pytest.importorskip("anndata").AnnData(csr_matrix(values))
            data.obs_names, data.var_names = pd.Index(IDS, dtype=object), pd.Index(NAMES, dtype=object)
            if form == "h5ad":
                data.write_h5ad(source)
        source = source if form == "h5ad" else data
    study = read_study(source, SAMPLES)
    assert (list(study.features.index), list(study.features)) == (IDS, NAMES)
    np.testing.assert_array_equal(study.features, values)
