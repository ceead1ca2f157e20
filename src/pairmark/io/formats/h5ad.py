"""AnnData objects and h5ad files."""

import warnings
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from pairmark.errors import InputError, import_extra
from pairmark.io.cells import cell_text
from pairmark.io.files import check_cells, reading
from pairmark.io.measurements import Measurements
from pairmark.io.sample_table import information_table


def read_h5ad(path: Path) -> Measurements:
    anndata = import_extra("anndata", "h5ad", f"Reading {path.name}")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # repeated names get pairmark's own message
        # Backed, so that the size is checked before the matrix is loaded.
        with reading(path.name, "h5ad", Exception):
            data = anndata.read_h5ad(path, backed="r")
        with closing(data.file):
            return read_anndata(data, path.name)


def read_anndata(data: Any, name: str) -> Measurements:
    check_cells(name, data.n_obs * data.n_vars)
    # A backed matrix is only now read from its file.
    with reading(name, "h5ad", Exception):
        if data.X is None:
            raise InputError(f"{name} has no X matrix. Copy the layer to be analysed into X.")
        matrix = data.X[:]
        values = np.array(matrix.toarray() if hasattr(matrix, "toarray") else matrix, dtype=float)
    ids, names = list(map(cell_text, data.obs_names)), list(map(cell_text, data.var_names))
    if np.isinf(values).any():
        row, column = np.argwhere(np.isinf(values))[0]
        raise InputError(f"{name}: {names[column]!r} is infinite in sample {ids[row]!r}. Set it to NaN.")
    information = information_table(name, data.obs)
    return Measurements(name, "AnnData", "rows", values, ids, names, information, data.var.copy())
