"""The result of testing panels against random features and covariates."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from pairmark import plot
from pairmark.cohort.binary import Binary
from pairmark.cohort.description import Analysed
from pairmark.evaluation.intervals import Estimate
from pairmark.evaluation.null_tests import NullTest
from pairmark.names import examples
from pairmark.plot.subjects import AmongRandom
from pairmark.report import methods
from pairmark.report.contents import Headline, Section, drawing
from pairmark.report.sections import curve_drawings
from pairmark.report.tables import measures_table, plain_table
from pairmark.results.base import Result, estimate_in
from pairmark.specs.analyses import BaselineSpec
from pairmark.wording import MEASURE_NAMES, SIGNIFICANCE, Finding, p_text, verdict

_LARGE_SHARE_OF_POOL = 0.05


class ArmKey(NamedTuple):
    kind: Literal["covariates", "panel", "selected", "random", "all", "known", "size"]
    with_covariates: bool = False
    panel: str = ""
    """The named panel that it belongs to, or a known signature's name."""
    detail: str | int = ""
    """A further set of covariates, or a size on the size curve."""

    @property
    def name(self) -> str:
        if self.kind == "covariates":
            return f"covariates ({self.detail})" if self.detail else "covariates"
        return f"{self.kind}+covariates" if self.with_covariates else self.kind


@dataclass(frozen=True)
class Scoring:
    """How panels were scored, beyond what the options say."""

    learner: str
    described: str
    covariates: tuple[str, ...]
    metagene: int
    permutations: int
    excludes_panel: bool


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Baseline(Result):
    """Every arm's performance on the same splits, and the three tests of each panel."""

    kind = "baseline"
    spec: BaselineSpec
    analysed: Analysed
    scoring: Scoring
    random_tests: dict[str, NullTest]
    summary: pd.DataFrame
    """Held out: arm, metric, estimate, low, high, and for random arms the spread between panels."""
    training: pd.DataFrame
    draws: pd.DataFrame
    """One row per random panel and arm."""
    tests: pd.DataFrame
    """One row per panel: its p-values, differences and equivalent random size."""
    members: pd.DataFrame
    """Each panel's members, and whether they were found."""
    size_curve: pd.DataFrame
    curves: pd.DataFrame
    known: pd.DataFrame
    """Known signatures, as further controls."""
    references: dict[str, float]

    @property
    def p_value(self) -> float | pd.Series | None:
        """The named panel against random ones (a Series for several panels). None for origin "this-data"."""
        if self.spec.origin == "this-data":
            return None
        values = self.tests.set_index("panel")["p_value"]
        return float(values.iloc[0]) if len(values) == 1 else values

    @property
    def metric(self) -> str:
        return self.analysed.outcome.metric

    @property
    def measure(self) -> str:
        """The main comparison's measure, in words."""
        return MEASURE_NAMES[self.metric] + (", with covariates" if self.scoring.covariates else "")

    @property
    def tested(self) -> Literal["panel", "selected"]:
        """The arm that stands for the panel."""
        return "selected" if self.spec.origin == "this-data" else "panel"

    @property
    def tested_arms(self) -> list[str]:
        return [ArmKey(self.tested, with_covariates).name for with_covariates in (False, True)]

    @property
    def title(self) -> str:
        subject = f"A panel of {self.tests['size'].iloc[0]}" if len(self.tests) == 1 else f"{len(self.tests)} panels"
        return f"{subject} against random features" + (f", for {self.outcome_name}" if self.outcome_name else "")

    def headline(self) -> Headline:
        return Headline(members=examples(self.members["feature"].dropna().unique(), 20) if len(self.tests) == 1 else "")

    def among_random(self, panel: str | None = None) -> AmongRandom:
        test = self.random_tests[panel or self.tests["panel"].iloc[0]]
        return AmongRandom(self.tested, self.measure, test, self.known["estimate"].to_numpy(float))

    def findings(self) -> list[Finding]:
        if len(self.tests) > 1:
            return self._many_findings()
        test, measure = self.tests.iloc[0], MEASURE_NAMES[self.metric]
        subject = "the panel" if self.tested == "panel" else f"a panel of {test['size']} chosen in each fold"
        alone = estimate_in(self.summary, arm=self.tested, metric=self.metric)
        answer = f"Held-out {measure} of {subject} is {alone:.2f}"
        if np.isnan(test["signal_p"]):
            found = [Finding("How well does it do?", answer + ".")]
        else:
            answer += f"; {p_text(test['signal_p'])} against shuffled outcomes."
            found = [Finding("Is there any signal?", answer, verdict(test["signal_p"] <= SIGNIFICANCE))]
        found.append(self._against_random(test, subject))
        if self.scoring.covariates:
            gain = Estimate(test["gain"], test["gain_low"], test["gain_high"])
            covariates = estimate_in(self.summary, arm="covariates", metric=self.metric).estimate
            answer = f"Adding it changes {measure} by {gain:+.3f}, from {covariates:.2f} with the covariates alone."
            found.append(Finding("Does it add to the covariates?", answer, verdict(gain.low > 0)))
        # Where the panel adds nothing to the covariates, any size would match it.
        if len(self.size_curve) and not test["gain_low"] <= 0:
            size, largest = test["equivalent_size"], self.size_curve["size"].max()
            answer = f"More than {largest:,}, the most tried." if np.isnan(size) else f"About {size:,.0f}, on average."
            found.append(Finding("How many random features do as well?", answer))
        if len(self.known):
            better = int((self.known["estimate"] >= test["estimate"]).sum())
            found.append(Finding("How do known signatures do?", f"{better} of {len(self.known)} do at least as well."))
        return found

    def _against_random(self, test: pd.Series, subject: str) -> Finding:
        p = test["p_value" if self.tested == "panel" else "selection_p_value"]
        advantage = Estimate(test["advantage"], test["advantage_low"], test["advantage_high"])
        random = pd.Series(self.random_tests[test["panel"]].null)
        answer = (
            f"{'With the covariates, ' + subject if self.scoring.covariates else subject.capitalize()} scores "
            f"{test['estimate']:.2f}, and 95% of {test['draws']:,} random panels score {random.quantile(0.025):.2f} to "
            f"{random.quantile(0.975):.2f} ({p_text(p)}). Its lead over their mean is {advantage:+.3f}."
        )
        if self.scoring.covariates:
            answer += f" Without the covariates, {p_text(test['plain_p_value'])}."
        if not p <= SIGNIFICANCE:
            answer += " That does not make the panel useless: it means other features of this number can do as well."
        return Finding("Is it better than random features?", answer, verdict(p <= SIGNIFICANCE))

    def _many_findings(self) -> list[Finding]:
        questions = {"signal_q": "Is there any signal?", "q_value": "Are they better than random features?"}
        if self.scoring.covariates:
            questions["gain_q"] = "Do they add to the covariates?"
        found = []
        for column, question in questions.items():
            passed = self.tests[self.tests[column] <= SIGNIFICANCE].sort_values(column)["panel"]
            answer = f"{len(passed)} of {len(self.tests)} panels, at a false discovery rate of 5%"
            found.append(Finding(question, answer + (f": {examples(passed)}." if len(passed) else ".")))
        return found

    def cautions(self) -> list[str]:
        cautions = []
        if self.tested == "selected":
            cautions.append(
                "The panel was chosen on these samples, so any score of it here would be flattering, and it gets none. "
                "What is tested is choosing that many features inside each training fold."
            )
        if len(absent := self.members[~self.members["found"]]["member"].unique()):
            cautions.append(f"Not in the data, so not in the tested panel: {examples(absent, 20)}.")
        if (fewest := self.tests["draws"].min()) < min(self.spec.draws, 99):
            cautions.append(f"The pool gave only {fewest} different random panels, which limits how small p can be.")
        if self.scoring.excludes_panel and (self.tests["size"] > _LARGE_SHARE_OF_POOL * self.tests["pool"]).any():
            cautions.append(
                "The panel is over a twentieth of the pool, and random panels exclude its members, which makes p "
                "somewhat too small. Not excluding them gives the exact test."
            )
        return cautions

    def tables(self) -> dict[str, pd.DataFrame]:
        names = ("summary", "training", "draws", "tests", "members", "size_curve", "known")
        return {name: getattr(self, name) for name in names}

    def sections(self, tag: str = "") -> list[Section]:
        """`tag` tells this baseline from others in the same report."""
        prefix = f"{tag.capitalize()}: " if tag else ""
        single = len(self.tests) == 1
        keys = ["arm"] if single else ["panel", "arm"]
        tables = [
            measures_table("Held-out samples, with 95% intervals", self.summary, keys, folded=not single),
            measures_table("Training samples, which flatter", self.training, keys, folded=True),
        ]
        against_random, members = [], self.members
        if single:
            reading = (
                "Lines are 95% intervals for sampling error. Boxes show how random panels differ from each other: the "
                "median, the quartiles and the central 95%."
            )
            performance = drawing("Held-out performance", plot.arms, self, tag)
            against_random.append(drawing("Random panels of the same size", plot.random_distribution, self, tag))
            if len(self.size_curve):
                against_random.append(drawing("Random panels by size", plot.size_curve, self, tag))
        else:
            reading = "Each panel is compared with random panels of its own size. The q-values allow for testing many."
            performance = drawing("Held-out performance", plot.panel_advantages, self, tag)
            shown = [
                "panel",
                "size",
                "estimate",
                "p_value",
                "selection_p_value",
                "q_value",
                "signal_q",
                "gain",
                "gain_q",
            ]
            tables.insert(0, plain_table("The panels", self.tests[shown].dropna(axis=1, how="all"), sortable=True))
            members = members[~members["found"]]
        return [
            Section(prefix + "Every arm on the same splits", reading, [performance], tables),
            Section(
                prefix + "Against random features",
                "A panel to the right of nearly all random ones owes its performance to these particular features. "
                "One among them may still predict well; other features would too.",
                against_random,
                [
                    plain_table("Known signatures", self.known, folded=True, sortable=True),
                    plain_table("Members", members, folded=True),
                ],
            ),
            Section("Curves", "Held-out curves, averaged over the folds.", [] if tag else curve_drawings(self)),
        ]

    def methods(self) -> list[str]:
        spec, scoring, analysed = self.spec, self.scoring, self.analysed
        sentences, removed = [methods.data(analysed)], []
        if scoring.metagene:
            removed.append(f"a metagene of {scoring.metagene} features")
        if spec.components:
            removed.append(f"{spec.components} principal components")
        if removed:
            sentences.append(f"Every feature was first adjusted for {methods.listed(removed)} (Venet et al. 2011).")
        sentences += [
            self._comparison_sentence(),
            methods.learner(scoring.learner, scoring.described, analysed.outcome.wording.linear_model),
            methods.splits(analysed.splits),
        ]
        if scoring.permutations:
            sentences.append(f"Any signal was tested by {scoring.permutations:,} permutations of the outcome.")
        if isinstance(analysed.outcome, Binary):
            sentences.append("Thresholds maximised Youden's J on the training samples.")
        how = " (percentiles)"
        if analysed.splits.folds > 1:
            how = ", with their variance doubled to allow for training variability"
        if spec.bootstraps:
            sentences.append(f"The 95% intervals come from {spec.bootstraps:,} bootstrap resamples{how}.")
        if len(self.tests) > 1:
            sentences.append("False discovery rates follow Benjamini and Hochberg.")
        return sentences

    def _comparison_sentence(self) -> str:
        if self.tested == "selected":
            subject = (
                "As the panel was chosen on these samples, as many features were chosen again in each training fold, "
                "by their correlation with the outcome, and were"
            )
        elif len(self.tests) == 1:
            subject = f"The panel's {self.tests['size'].iloc[0]} features were"
        else:
            subject = f"Each of {len(self.tests)} panels was"
        matched = f", matched on {methods.listed(self.spec.match)}" if self.spec.match else ""
        adjusted = ", with the covariates in every model of that test" if self.scoring.covariates else ""
        return (
            f"{subject} compared with {self.tests['draws'].max():,} random panels of the same size{matched} "
            f"(Ellis et al. 2024){adjusted}."
        )
