"""What every result has."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
import pandas as pd

from pairmark.cohort.outcome import is_self_evident, label_text
from pairmark.evaluation.intervals import Estimate
from pairmark.omissions import LeftOut

MEASURE_NAMES = {
    "auroc": "AUROC",
    "adjusted_auroc": "AUROC at equal covariates",
    "c_index": "C-index",
    "adjusted_c_index": "C-index at equal covariates",
    "average_precision": "Average precision",
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "PPV",
    "npv": "NPV",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
}
SIGNIFICANCE = 0.05


class Finding(NamedTuple):
    """A question and its answer in plain words. `verdict` is empty where there is no yes or no."""

    question: str
    answer: str
    verdict: Literal["Yes", "Not shown", ""] = ""


def verdict(shown: bool) -> Literal["Yes", "Not shown"]:
    return "Yes" if shown else "Not shown"


def class_name(label: Any) -> str:
    """A label in a sentence, where a bare 1 would read as a number."""
    text = label_text(label)
    return f"class {text}" if text.isdigit() or is_self_evident([label]) else text


def p_text(p: float, name: str = "p") -> str:
    return f"{name} undefined" if np.isnan(p) else f"{name} = {p:.2g}"


def estimate_in(table: pd.DataFrame, **keys: Any) -> Estimate:
    """The estimate and interval in the row of a summary that has these values."""
    rows = table[np.logical_and.reduce([table[name] == value for name, value in keys.items()])]
    if rows.empty:
        return Estimate(np.nan, np.nan, np.nan)
    return Estimate(*(float(rows[name].iloc[0]) for name in Estimate._fields))


@dataclass(kw_only=True, repr=False)
class Result:
    """A finished analysis. It prints its findings, shows its report in a notebook, and can be saved."""

    kind: ClassVar[str]
    settings: dict[str, Any]
    left_out: list[LeftOut] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    inputs: dict[str, Any] = field(default_factory=dict)
    """Fingerprints of what went in."""
    command: str | None = None
    simulated: bool = False
    destination: Path | None = None
    """A folder that the analysis already owns, where the result is saved as it is returned."""
    cohort: pd.DataFrame | None = None
    """The analysed samples' covariates, by class."""

    @property
    def title(self) -> str:
        raise NotImplementedError

    def findings(self) -> list[Finding]:
        raise NotImplementedError

    def cautions(self) -> list[str]:
        """Anything that undermines the findings."""
        return []

    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables that `save` writes, by file name."""
        raise NotImplementedError

    def attachments(self) -> dict[str, bytes]:
        """Other files that `save` writes."""
        return {}

    def save(self, folder: str | os.PathLike[str], force: bool = False) -> Path:
        """Write the tables, figures, report and run record. An earlier result is replaced only with `force`."""
        from pairmark.report.saving import save_result

        return save_result(self, Path(folder), force)

    def _repr_html_(self) -> str:
        from pairmark.report.page import notebook_html

        return notebook_html(self)

    def __repr__(self) -> str:
        lines = [f"{f.question} {f.verdict + '. ' if f.verdict else ''}{f.answer}" for f in self.findings()]
        return "\n".join([self.title, *lines, *(f"Caution: {caution}" for caution in self.cautions()), *self.notes])
