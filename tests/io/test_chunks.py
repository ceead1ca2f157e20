import numpy as np
import pandas as pd

import pairmark as pm
from pairmark.io.formats import delimited


def test_a_file_read_in_chunks_equals_one_read_whole(tmp_path, monkeypatch):
    rows = np.arange(2500)
    columns = {
        "late gap": np.where(rows == 2400, "", rows.astype(str)),
        "late non-detect": np.where(rows == 1700, "<LOD", (rows / 4).astype(str)),
        "late label": np.where(rows < 1200, "", "yes"),
        "late flag": np.where(rows < 1000, "", "TRUE"),
    }
    pd.DataFrame(columns, [f"{row:05}" for row in rows]).to_csv(tmp_path / "tall.csv", index_label="sample_id")
    whole = pm.read_study(tmp_path / "tall.csv")
    monkeypatch.setattr(delimited, "_CELLS_PER_CHUNK", 1)
    chunked = pm.read_study(tmp_path / "tall.csv")
    pd.testing.assert_frame_equal(chunked.features, whole.features)
    pd.testing.assert_frame_equal(chunked.samples, whole.samples)
    assert chunked.features.loc["01700"].tolist() == [1700, -np.inf]
