import gzip
import warnings

import numpy as np
import pandas as pd
import pytest

from pairmark.errors import InputError
from pairmark.io import read_study
from pairmark.io.formats import delimited, excel, frames, h5ad

TABLE = pd.DataFrame(np.arange(40.0).reshape(20, 2), pd.Index([f"s{n}" for n in range(20)], name="sample"), ["A", "B"])


def write_h5ad(path):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        data = pytest.importorskip("anndata").AnnData(TABLE.to_numpy())
        data.obs_names, data.var_names = TABLE.index.astype(object), TABLE.columns.astype(object)
        data.write_h5ad(path)


WRITERS = {
    "csv.gz": TABLE.to_csv,
    "xlsx": TABLE.to_excel,
    "parquet": TABLE.to_parquet,
    "h5ad": write_h5ad,
}
GCT = "#1.2\n1\t2\nName\tDescription\ts1\ts2\nA\tx\t1\t2\n"


@pytest.mark.parametrize("ending", WRITERS)
def test_a_cut_file_is_called_damaged(tmp_path, ending):
    path = tmp_path / f"features.{ending}"
    WRITERS[ending](path)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(InputError, match=rf"features.{ending} cannot be read as .* cut off or damaged"):
        read_study(path)


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(b"sample,A\ns1,1\n", mtime=0)[:10] + b"\xff" * 20,
        "#1.2\n",
        GCT.replace("1\t2\n", "one\t2\n", 1),
        "^HEADER\n^TABLE_BEGIN\nx\n",
    ],
    ids=["gzip", "cut gct", "gct size", "adat"],
)
def test_a_malformed_file_is_called_damaged(write, content):
    with pytest.raises(InputError, match="cut off or damaged"):
        read_study(write(content))


def test_a_short_olink_heading_is_refused(write):
    with pytest.raises(InputError, match="row 1, is not as long"):
        read_study(write("Assay,A\nOlinkID,OID1,OID2\ns1,1,2\n"))


def test_a_cut_cls_file_is_called_damaged(write):
    with pytest.raises(InputError, match=r"a\.cls cannot be read as CLS"):
        read_study(write(GCT), write("2 2 1\n", "a.cls"))


@pytest.mark.parametrize("bug", [ValueError, KeyError, TypeError])
@pytest.mark.parametrize(
    ("ending", "module", "function"),
    [
        ("csv.gz", delimited, "find_header"),
        ("csv.gz", delimited, "check_expanded_size"),
        ("xlsx", excel, "require_memory"),
        ("parquet", frames, "check_cells"),
        ("h5ad", h5ad, "information_table"),
    ],
)
def test_a_bug_is_not_blamed_on_the_file(tmp_path, monkeypatch, ending, module, function, bug):
    def broken(*arguments):
        raise bug("a bug")

    path = tmp_path / f"features.{ending}"
    WRITERS[ending](path)
    monkeypatch.setattr(module, function, broken)
    with pytest.raises(bug, match="a bug") as caught:
        read_study(path)
    assert caught.type is bug
