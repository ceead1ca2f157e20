"""The result of testing panels against random features and covariates."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
import pandas as pd

from pairmark import plot
from pairmark.cohort.binary import Binary
from pairmark.cohort.description import Analysed
from pairmark.cohort.first_look import FirstLook
from pairmark.evaluation.curves import Calibration
from pairmark.evaluation.gain import GainTest
from pairmark.evaluation.intervals import Estimate
from pairmark.evaluation.null_tests import NullTest
from pairmark.evaluation.risk_groups import RiskGroups
from pairmark.names import listed
from pairmark.plot.subjects import AmongRandom
from pairmark.report import methods
from pairmark.report.contents import Headline, Section, drawing
from pairmark.report.sections import curve_drawings, first_look_sections, risk_group_sections
from pairmark.report.tables import measures_table, plain_table
from pairmark.results.base import Result, estimate_in
from pairmark.results.clinical import ClinicalTables, HasClinicalTables, risk_sections
from pairmark.results.verdicts import gain_finding, given_evidence, random_finding, too_few
from pairmark.rules.model import PairModel
from pairmark.rules.model_file import model_json
from pairmark.specs.analyses import BaselineSpec
from pairmark.wording import MEASURE_NAMES, SIGNIFICANCE, Finding, Verdict, p_text

if TYPE_CHECKING:
    from pairmark.estimators.classifier import RuleClassifier

_ABOUT_CHOOSING = {
    "Is there any signal?": "Does this way of choosing find any signal?",
    "Is it better than random features?": "Is this way of choosing better than random features?",
    "Does it add to the covariates?": "Does this way of choosing add to the covariates?",
}
_MOST_DIFFERENCES_STATED = 3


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
    selector: str
    is_learned: bool


class PanelChecks(NamedTuple):
    signal: NullTest
    random: NullTest
    gain: GainTest

    @property
    def random_verdict(self) -> Verdict:
        # A panel's signal may show only once the covariates are allowed for.
        evidence = [self.signal.verdict, self.gain.verdict] if self.signal.draws else []
        return given_evidence(self.random.verdict, *evidence)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Baseline(HasClinicalTables, Result):
    """Every arm's performance on the same splits, and the three tests of each panel."""

    kind = "baseline"
    spec: BaselineSpec
    analysed: Analysed
    scoring: Scoring
    checks: dict[str, PanelChecks]
    summary: pd.DataFrame
    """Held out: arm, metric, estimate, low, high, and for random arms the spread between panels."""
    training: pd.DataFrame
    draws: pd.DataFrame
    """One row per random panel and arm."""
    tests: pd.DataFrame
    """One row per panel: its p-values, differences and equivalent random size."""
    differences: pd.DataFrame
    """Each of up to 20 panels less each other, with a paired interval."""
    clinical: ClinicalTables
    """Of each panel alone, without the covariates."""
    first_look: FirstLook
    rule: PairModel | None
    risks: Calibration | None
    risk_groups: RiskGroups | None
    members: pd.DataFrame
    """Each panel's members, and whether they were found."""
    size_curve: pd.DataFrame
    curves: pd.DataFrame
    known: pd.DataFrame
    """Known signatures, as further controls."""
    references: dict[str, float]

    @property
    def by_group(self) -> pd.DataFrame:
        """column, level, samples, cases, metric, estimate, low, high."""
        return self.clinical.by_group

    @property
    def model(self) -> RuleClassifier | None:
        """A lone panel fitted to the training samples, if its score is a weighted sum of its own features."""
        from pairmark.estimators.classifier import as_classifier

        return as_classifier(self.rule) if self.rule else None

    def attachments(self) -> dict[str, bytes]:
        return {"model.json": model_json(self.rule)} if self.rule else {}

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
    def title(self) -> str:
        subject = f"A panel of {self.tests['size'].iloc[0]}" if len(self.tests) == 1 else f"{len(self.tests)} panels"
        return f"{subject} against random features" + (f", for {self.outcome_name}" if self.outcome_name else "")

    def headline(self) -> Headline:
        return Headline(members=listed(self.members["feature"].dropna().unique(), 20) if len(self.tests) == 1 else "")

    def among_random(self, panel: str | None = None) -> AmongRandom:
        test = self.checks[panel or next(iter(self.checks))].random
        return AmongRandom(self.tested, self.measure, test, self.known["estimate"].to_numpy(float))

    @property
    def verdicts(self) -> dict[str, bool | None]:
        """The answers to "signal", "random" and "gain": True, False, or None where there was no test.

        For several panels, whether any passes at a false discovery rate of 5%. `tests` says which.
        """
        if len(self.checks) == 1:
            (checks,) = self.checks.values()
            return {
                "signal": checks.signal.verdict.shown,
                "random": checks.random_verdict.shown,
                "gain": checks.gain.verdict.shown,
            }
        columns = {"signal": self.tests["signal_q"], "random": self.tests["q_value"], "gain": self.tests["gain_q"]}
        return {name: bool((q <= SIGNIFICANCE).any()) if q.notna().any() else None for name, q in columns.items()}

    def findings(self) -> list[Finding]:
        if len(self.tests) > 1:
            return self._many_findings()
        (checks,), test, measure = self.checks.values(), self.tests.iloc[0], MEASURE_NAMES[self.metric]
        subject = "the panel"
        if self.tested == "selected":
            subject = f"a choice of {test['size']} features by {self.scoring.selector}"
        answer = (
            f"Held-out {measure} of {subject} is {estimate_in(self.summary, arm=self.tested, metric=self.metric):.2f}"
        )
        if np.isnan(test["signal_p"]):
            found = [Finding("How well does it do?", answer + ".")]
        else:
            answer += f"; {p_text(test['signal_p'])} against shuffled outcomes.{too_few(checks.signal, 'permutations')}"
            if self.scoring.covariates:
                answer += " This ignores the covariates, so the signal may be theirs."
            found = [Finding.of("Is there any signal?", answer, checks.signal.verdict)]
        found.append(self._against_random(test, subject, checks))
        if self.scoring.covariates:
            gain = Estimate(test["gain"], test["gain_low"], test["gain_high"])
            alone = estimate_in(self.summary, arm="covariates", metric=self.metric).estimate
            both = estimate_in(self.summary, arm=ArmKey(self.tested, True).name, metric=self.metric).estimate
            found.append(gain_finding(subject, self.analysed, checks.gain, gain, alone, both))
        if self.tested == "selected":
            found = [f._replace(question=_ABOUT_CHOOSING.get(f.question, f.question)) for f in found]
        # Where the panel adds nothing to the covariates, any size would match it.
        if len(self.size_curve) and not test["gain_low"] <= 0:
            size, largest = test["equivalent_size"], self.size_curve["size"].max()
            answer = f"More than {largest:,}, the most tried." if np.isnan(size) else f"About {size:,.0f}, on average."
            found.append(Finding("How many random features do as well?", answer))
        if len(self.known):
            better = int((self.known["estimate"] >= test["estimate"]).sum())
            found.append(Finding("How do known signatures do?", f"{better} of {len(self.known)} do at least as well."))
        if self.analysed.outcome.kind == "continuous":
            explained = estimate_in(self.clinical.everyone, metric="r_squared")
            found.append(Finding("How much of the variance does it explain?", f"Held-out R² is {explained:.2f}."))
        if groups := self.risk_groups:
            answer = f"The hazard ratio of scores above to below the training mean is {groups.alone:.2f}"
            answer += f", and given the covariates {groups.given_covariates:.2f}." if self.scoring.covariates else "."
            found.append(Finding("How much higher is the risk?", answer))
        return found + self.clinical.findings("the panel")

    def _against_random(self, test: pd.Series, subject: str, checks: PanelChecks) -> Finding:
        p = checks.random.p_value
        advantage = Estimate(test["advantage"], test["advantage_low"], test["advantage_high"])
        random = pd.Series(checks.random.null)
        opening = f"With the covariates, {subject}" if self.scoring.covariates else subject[0].upper() + subject[1:]
        answer = (
            f"{opening} scores {test['estimate']:.2f}, and 95% of {test['draws']:,} random panels "
            f"score {random.quantile(0.025):.2f} to "
            f"{random.quantile(0.975):.2f} ({p_text(p)}). Its lead over their mean is {advantage:+.3f}."
        )
        if self.scoring.covariates:
            answer += f" Without the covariates, {p_text(test['plain_p_value'])}."
        return random_finding("Is it better than random features?", answer, checks.random, checks.random_verdict)

    def _many_findings(self) -> list[Finding]:
        questions = {
            "signal_q": f"Is there any signal{', ignoring the covariates' if self.scoring.covariates else ''}?",
            "q_value": "Are they better than random features?",
        }
        if self.scoring.covariates:
            questions["gain_q"] = "Do they add to the covariates?"
        found = []
        for column, question in questions.items():
            if self.tests[column].isna().all():
                continue
            passed = self.tests[self.tests[column] <= SIGNIFICANCE].sort_values(column)["panel"]
            answer = f"{len(passed)} of {len(self.tests)} panels, at a false discovery rate of 5%"
            found.append(Finding(question, answer + (f": {listed(passed)}." if len(passed) else ".")))
        if len(self.differences) <= _MOST_DIFFERENCES_STATED:
            for one, other, *lead in self.differences.itertuples(index=False):
                answer = f"On the same splits, its {self.measure} differs by {Estimate(*lead):+.3f}."
                found.append(Finding(f"How does {one} compare with {other}?", answer))
        return found

    def cautions(self) -> list[str]:
        cautions = list(self.first_look.cautions)
        if self.tested == "selected":
            cautions.append(
                "The panel was chosen on these samples, so any score of it here would be flattering, and it gets none. "
                f"What is tested is choosing that many features by {self.scoring.selector} inside each training fold."
            )
        if len(absent := self.members[~self.members["found"]]["member"].unique()):
            cautions.append(f"Not in the data, so not in the tested panel: {listed(absent, 20)}.")
        if (fewest := self.tests["draws"].min()) < min(self.spec.draws, 99):
            cautions.append(f"The pool gave only {fewest} different random panels, which limits how small p can be.")
        return cautions

    def tables(self) -> dict[str, pd.DataFrame]:
        names = ("summary", "training", "draws", "tests", "members", "size_curve", "known", "differences")
        tables = {name: getattr(self, name) for name in names} | self.clinical.tables()
        for part in (self.risks, self.risk_groups):
            tables |= part.tables() if part else {}
        return tables

    def sections(self, tag: str = "") -> list[Section]:
        """`tag` tells this baseline from others in the same report."""
        prefix = f"{tag.capitalize()}: " if tag else ""
        single = len(self.tests) == 1
        keys = ["arm"] if single else ["panel", "arm"]
        tables = [
            measures_table("Held-out samples, with 95% intervals", self.summary, keys, folded=not single),
            plain_table(
                "Panels against each other", self.differences, folded=len(self.differences) > _MOST_DIFFERENCES_STATED
            ),
            measures_table("Training samples, which flatter", self.training, keys, folded=True),
        ]
        against_random, members = [], self.labelled(self.members, "feature")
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
            *([] if tag else self._use_sections()),
        ]

    def _use_sections(self) -> list[Section]:
        return [
            *self.clinical.sections(),
            *first_look_sections(self),
            *risk_sections(self, "The panel's scores were calibrated inside each training fold."),
            *risk_group_sections(
                self, "People are grouped by whether their held-out score is above the training mean."
            ),
        ]

    def methods(self) -> list[str]:
        spec, scoring, analysed = self.spec, self.scoring, self.analysed
        sentences, removed = methods.data(analysed, self.outcome_columns, self.left_out), []
        if scoring.metagene:
            removed.append(f"a metagene of {scoring.metagene} features")
        if spec.components:
            removed.append(f"{spec.components} principal components")
        if removed:
            sentences.append(f"Every feature was first adjusted for {listed(removed)} (Venet et al. 2011).")
        sentences += [
            self._comparison_sentence(),
            methods.learner(scoring.learner, scoring.described, analysed.outcome.wording.linear_model),
            methods.splits(analysed.splits),
        ]
        if scoring.permutations:
            sentences.append(f"Any signal was tested by {scoring.permutations:,} permutations of the outcome.")
        if scoring.covariates:
            sentences.append(methods.gain(scoring.is_learned))
        if isinstance(analysed.outcome, Binary) and not self.clinical.target:
            sentences.append("Thresholds maximised Youden's J on the training samples.")
        how = " (percentiles)"
        if analysed.splits.folds > 1:
            how = ", widened for the variability of training"
        if spec.bootstraps:
            sentences.append(f"The 95% intervals come from {spec.bootstraps:,} bootstrap resamples{how}.")
        if len(self.tests) > 1:
            sentences.append("False discovery rates follow Benjamini and Hochberg.")
        return sentences + self.clinical.methods()

    def _comparison_sentence(self) -> str:
        if self.tested == "selected":
            subject = (
                "As the panel was chosen on these samples, as many features were chosen again in each training fold, "
                f"by {self.scoring.selector}, and were"
            )
        elif len(self.tests) == 1:
            subject = f"The panel's {self.tests['size'].iloc[0]} features were"
        else:
            subject = f"Each of {len(self.tests)} panels was"
        matched = f", matched on {listed(self.spec.match)}" if self.spec.match else ""
        adjusted = ", with the covariates in every model of that test" if self.scoring.covariates else ""
        return (
            f"{subject} compared with {self.tests['draws'].max():,} random panels of the same size{matched} "
            f"(Ellis et al. 2024){adjusted}."
        )
