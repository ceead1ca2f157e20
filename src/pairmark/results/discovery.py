"""The result of `discover`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pairmark.evaluation.intervals import Estimate
from pairmark.evaluation.measures import main_measure
from pairmark.names import examples
from pairmark.results.base import MEASURE_NAMES, SIGNIFICANCE, Finding, class_name, estimate_in, p_text, verdict
from pairmark.results.comparison import Comparison
from pairmark.rules.model import PairModel
from pairmark.rules.model_file import model_json

_FEW_SAMPLES = 15


@dataclass(frozen=True)
class PairView:
    """The two numbers that a top pair compares, for every sample, and each sample's class."""

    label: str
    higher: str
    lower: str
    values: np.ndarray
    groups: np.ndarray
    group_names: tuple[str, str]


def pair_sentences(model: PairModel) -> list[str]:
    """Each pair as a rule in words. Assay units are relative, so none says that one is more abundant."""
    kind = "" if model.residuals is None else "adjusted " if model.covariates else "centred "
    sentences = []
    for rule in model.rules:
        meaning = class_name(model.labels[rule.case])
        others = "the others" if rule.control is None else class_name(model.classes[rule.control])
        sides = ("those with the event", "the censored") if model.is_survival else (meaning, others)
        evidence = zip(rule.higher, rule.lower, rule.evidence["holds_in_cases"], rule.evidence["holds_in_controls"])
        sentences += [
            f"If {kind}{model.features[higher]} reads higher than {kind}{model.features[lower]}, vote {meaning} "
            f"(true in {cases:.0%} of {sides[0]} and {controls:.0%} of {sides[1]}, in training)"
            for higher, lower, cases, controls in evidence
        ]
    return sentences


@dataclass(kw_only=True, repr=False)
class Discovery(Comparison):
    """The chosen rule, its held-out performance beside the other adjustments, and the checks on it."""

    kind = "discover"
    rule: PairModel
    pairs: pd.DataFrame
    """Every adjustment's pairs: adjustment, rank, higher, lower, score, ..."""
    permutation_p: float
    random_test: dict[str, Any]
    """The rule against the same procedure on random sets of features; empty if there are too few features."""
    random_draws: pd.DataFrame
    gain: Estimate
    """What the rule adds to the covariates-only model, on held-out samples."""
    leak_control: Estimate
    effective_sample_size: float
    audit: pd.DataFrame
    """Each chosen feature's correlation with each covariate, and its R-squared on all of them."""
    vote_association: pd.DataFrame
    calibration: pd.DataFrame
    net_benefit: pd.DataFrame
    survival_curves: pd.DataFrame
    hazard_ratios: pd.DataFrame
    views: dict[str, PairView]
    votes: np.ndarray
    vote_classes: np.ndarray

    @property
    def model(self) -> Any:
        """The chosen rule as a fitted `KTSPClassifier`."""
        from pairmark.estimators.classifier import as_classifier

        return as_classifier(self.rule)

    @property
    def adjust(self) -> str:
        return str(self.settings["adjust"])

    @property
    def title(self) -> str:
        classes = self.rule.classes
        target = (
            f"{len(classes)} classes"
            if len(classes) > 2
            else f"{class_name(classes[1])} against {class_name(classes[0])}"
        )
        name = self.settings.get("outcome")
        target = "time to event" if self.is_survival else target
        return f"Pair rules for {name}: {target}" if name else f"Pair rules for {target}"

    def findings(self) -> list[Finding]:
        found = [self._performance()]
        if not np.isnan(self.permutation_p):
            beyond = " beyond the covariates" if self.adjust in ("residual", "weight") and self._adjusted else ""
            shown = self.permutation_p <= SIGNIFICANCE
            answer = (
                f"The top pair's score was {'rarely matched' if shown else 'within chance'} when outcomes were "
                f"shuffled ({p_text(self.permutation_p)}, {self.settings['permutations']} permutations)."
            )
            found.append(Finding(f"Is there any signal{beyond}?", answer, verdict(shown)))
        if self.random_test:
            found.append(self._against_random())
        if not np.isnan(self.gain.estimate):
            measure = MEASURE_NAMES[main_measure(self.is_survival)]
            answer = (
                f"Adding the rule changes held-out {measure} by {self.gain:+.3f}, from "
                f"{self.estimate('covariates', 'none').estimate:.2f} with the covariates alone."
            )
            found.append(Finding("Does it add to the covariates?", answer, verdict(self.gain.low > 0)))
        return found

    @property
    def _adjusted(self) -> bool:
        return bool(self.settings["covariates"])

    def _performance(self) -> Finding:
        metrics = [main_measure(self.is_survival), main_measure(self.is_survival, True), "balanced_accuracy"]
        estimates = {metric: self.estimate("ktsp", self.adjust, metric) for metric in metrics}
        parts = [f"{MEASURE_NAMES[name]} {value:.2f}." for name, value in estimates.items() if value.estimate >= 0]
        if len(self.hazard_ratios):
            ratio = estimate_in(self.hazard_ratios[::-1], exposure="higher against lower risk")
            given = ", given the covariates" if self._adjusted else ""
            parts.append(f"Hazard ratio of higher to lower risk{given}: {ratio:.2f}.")
        return Finding("How well does it do on held-out samples?", " ".join(parts))

    def _against_random(self) -> Finding:
        test = self.random_test
        shown = test["p_value"] <= SIGNIFICANCE
        answer = (
            f"On one set of folds its {MEASURE_NAMES[test['metric']]} was {test['observed']:.2f}, against a median "
            f"of {test['median']:.2f} for the same procedure on {test['draws']} random sets of {test['size']} "
            f"features ({p_text(test['p_value'])})."
        )
        if not shown:
            answer += " That does not make the rule useless: other features may carry the same signal."
        return Finding("Does it beat random features?", answer, verdict(shown))

    def requirement(self) -> str:
        """What a new sample needs."""
        if self.rule.residuals is None:
            return "A new sample needs only these features, under any scaling that keeps their order within it."
        if not self.rule.covariates:
            return "A new sample must be measured on the same scale as these were."
        return (
            "Adjusted values are what is left after the covariates' fitted effect. A new sample needs "
            f"{examples(self.rule.covariates, 12)}, and must be measured on the same scale as these were."
        )

    def cautions(self) -> list[str]:
        cautions = super().cautions()
        if self.leak_control.low > 0.5 and self.leak_control.estimate > 0.55:
            cautions.append(
                f"The leak control failed: with the features shuffled between people, the rule still scored "
                f"{self.leak_control:.2f}, so it is reading the covariates. Use --adjust weight."
            )
        if self.effective_sample_size < min(2 * _FEW_SAMPLES, self.settings["samples"] / 2):
            cautions.append(
                f"The comparison rests on the equivalent of {self.effective_sample_size:.0f} samples, of "
                f"{self.settings['samples']:,}: the classes are very unequal, or barely overlap in their covariates."
            )
        if (rarest := self.settings["rarest"]) < _FEW_SAMPLES:
            what = "events" if self.is_survival else "samples in the smallest class"
            cautions.append(f"There are only {rarest} {what}, so every estimate is rough.")
        chosen = self.pairs[self.pairs["adjustment"] == self.adjust]
        if (frequency := chosen["selected_in_folds"].iloc[0]) < 0.5:
            cautions.append(
                f"The top pair was chosen in {frequency:.0%} of the folds. The performance is that of the "
                "procedure; another cohort might well give other pairs."
            )
        if self.adjust == "residual" and (voting := chosen["voting"].mean()) < 0.6:
            cautions.append(
                f"The pairs vote on only {voting:.0%} of the samples, because residuals treat gaps and often-repeated "
                "values, such as zeros, as missing. --adjust weight keeps the signal in detected-or-not and in low "
                "counts."
            )
        several = {"model": "ktsp", "adjustment": self.adjust, "minus_model": "tsp", "minus_adjustment": self.adjust}
        if estimate_in(self.differences, **several, metric=main_measure(self.is_survival, self._adjusted)).high < 0:
            cautions.append("The top pair alone did better on held-out samples than the vote of several. See --k 1.")
        return cautions

    def tables(self) -> dict[str, pd.DataFrame]:
        own = ("pairs", "audit", "vote_association", "random_draws", "calibration", "net_benefit", "hazard_ratios")
        checks = [
            ("permutation_p", self.permutation_p, np.nan, np.nan),
            ("random_features_p", self.random_test.get("p_value", np.nan), np.nan, np.nan),
            ("gain_over_covariates", *self.gain),
            ("leak_control", *self.leak_control),
            ("effective_sample_size", self.effective_sample_size, np.nan, np.nan),
        ]
        tables = {name: getattr(self, name) for name in (*own, "survival_curves")}
        return super().tables() | tables | {"checks": pd.DataFrame(checks, columns=["check", *Estimate._fields])}

    def attachments(self) -> dict[str, bytes]:
        return {"model.json": model_json(self.rule)}
