"""The named measures. An undefined one is NaN, never zero."""

from dataclasses import dataclass

import numpy as np

from pairmark.cohort.likelihood import logistic
from pairmark.cohort.outcome import Outcome
from pairmark.measures.concordance import adjusted_concordance, concordance, resampled_concordance
from pairmark.measures.ranking import aurocs, resampled_rankings

PAIR_PAPER_MEASURES = ("accuracy", "sensitivity", "specificity", "balanced_accuracy", "ppv", "npv")
BASELINE_MEASURES = ("auroc", "average_precision", "precision", "recall", "f1")


def main_measure(is_survival: bool, adjusted: bool = False) -> str:
    return ("adjusted_" if adjusted else "") + ("c_index" if is_survival else "auroc")


def from_confusion(
    hits: np.ndarray, alarms: np.ndarray, cases: np.ndarray, controls: np.ndarray
) -> dict[str, np.ndarray]:
    """Every measure of a yes-or-no call, from true and false positives and the class sizes."""
    with np.errstate(divide="ignore", invalid="ignore"):
        sensitivity, specificity, ppv = hits / cases, 1 - alarms / controls, hits / (hits + alarms)
        return {
            "accuracy": (hits + controls - alarms) / (cases + controls),
            "sensitivity": sensitivity,
            "specificity": specificity,
            "balanced_accuracy": (sensitivity + specificity) / 2,
            "ppv": ppv,
            "npv": (controls - alarms) / (cases + controls - hits - alarms),
            "precision": ppv,
            "recall": sensitivity,
            "f1": 2 * hits / (hits + alarms + cases),
        }


def defined_mean(values: np.ndarray, axis: int = 0) -> np.ndarray:
    """The mean of what is not NaN, and NaN, quietly, where nothing is."""
    defined = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.where(defined, values, 0).sum(axis=axis) / defined.sum(axis=axis)


def defined_variance(values: np.ndarray, axis: int = 0) -> np.ndarray:
    """The sample variance of what is not NaN."""
    count = (~np.isnan(values)).sum(axis=axis)
    squares = (values - np.expand_dims(defined_mean(values, axis), axis)) ** 2
    return defined_mean(squares, axis) * count / np.where(count > 1, count - 1, np.nan)


def resampled_measures(
    scores: np.ndarray, status: np.ndarray, time: np.ndarray | None, counts: np.ndarray, thresholds: np.ndarray | None
) -> dict[str, np.ndarray]:
    """Each measure as panels x outcomes x LANES. Without thresholds, only the main one."""
    if time is not None:
        each = [resampled_concordance(scores[:, n], time[n], status[n], counts) for n in range(len(status))]
        return {"c_index": np.stack(each, axis=1)}
    measured = np.moveaxis(resampled_rankings(scores, status, counts, thresholds), -2, 0)
    if thresholds is None:
        return {"auroc": measured[0]}
    return {"auroc": measured[0], "average_precision": measured[1], **from_confusion(*measured[2:])}


@dataclass(frozen=True)
class HeldOut:
    """Held-out samples, with the covariates-only scores (samples x scored classes) where there are any."""

    outcome: Outcome
    covariate_scores: np.ndarray | None

    def _status(self) -> np.ndarray:
        codes = self.outcome.codes
        return codes == np.arange(len(self.outcome.classes))[:, None] if self.outcome.is_multiclass else codes[None]

    def ranking(self, scores: np.ndarray) -> dict[str, np.ndarray]:
        """AUROC or C, plain and at equal covariates, with one value per scored class."""
        risks = self.covariate_scores
        if self.outcome.is_survival:
            measured = {"c_index": concordance(self.outcome, scores)}
            if risks is not None:
                measured["adjusted_c_index"] = adjusted_concordance(self.outcome, scores, risks[:, 0])
            return {name: np.array([value]) for name, value in measured.items()}
        status, rows = self._status(), scores.reshape(len(scores), -1).T
        by_class = {"auroc": aurocs(rows, status)}
        if risks is not None:
            overlap = np.ascontiguousarray(logistic(np.where(status, -risks.T, risks.T)))
            by_class["adjusted_auroc"] = np.array([aurocs(*parts) for parts in zip(rows, status, overlap)])
        return by_class

    def confusion(self, called: np.ndarray) -> np.ndarray:
        """True classes x called classes."""
        count = len(self.outcome.classes)
        return np.bincount(self.outcome.codes * count + called, minlength=count * count).reshape(count, count)

    def by_class(self, scores: np.ndarray, called: np.ndarray) -> dict[str, np.ndarray]:
        """Every measure, for the case class or for each class against the rest."""
        if self.outcome.is_survival:
            return self.ranking(scores)
        table = self.confusion(called)
        scored = slice(None) if self.outcome.is_multiclass else slice(1, 2)
        hits, cases = table.diagonal()[scored], table.sum(axis=1)[scored]
        calls = from_confusion(hits, table.sum(axis=0)[scored] - hits, cases, len(called) - cases)
        return self.ranking(scores) | {name: calls[name] for name in PAIR_PAPER_MEASURES}

    def overall(self, by_class: dict[str, np.ndarray], called: np.ndarray) -> dict[str, float]:
        """One number per measure. With more than two classes, these are means over the classes."""
        if not self.outcome.is_multiclass:
            return {name: float(values[0]) for name, values in by_class.items()}
        means = {name: float(defined_mean(values)) for name, values in by_class.items()}
        accuracy = float((called == self.outcome.codes).mean())
        return means | {"accuracy": accuracy, "balanced_accuracy": means["sensitivity"]}
