"""The result of `discover`."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, TypedDict

import numpy as np
import pandas as pd

from pairmark import plot
from pairmark.cohort.first_look import FirstLook
from pairmark.evaluation.curves import Calibration
from pairmark.evaluation.gain import GainTest
from pairmark.evaluation.intervals import Estimate
from pairmark.evaluation.null_tests import NullTest
from pairmark.evaluation.risk_groups import RiskGroups
from pairmark.names import listed
from pairmark.plot.subjects import AmongRandom, PairView, Votes
from pairmark.report import methods
from pairmark.report.contents import Headline, Section, drawing
from pairmark.report.sections import first_look_sections, risk_group_sections
from pairmark.report.tables import HALF_COUNTED, plain_table
from pairmark.results.clinical import ClinicalTables, HasClinicalTables, risk_sections
from pairmark.results.comparison import Comparison
from pairmark.results.verdicts import gain_finding, given_evidence, random_finding, too_few, verdict_of
from pairmark.rules.model import PairModel
from pairmark.rules.model_file import model_json
from pairmark.rules.words import class_name, pair_sentences, requirement, summary
from pairmark.specs.parts import Adjustment
from pairmark.wording import (
    ADJUSTMENT_NAMES,
    COVARIATES_ONLY,
    MEASURE_NAMES,
    RULE_AND_COVARIATES,
    THE_RULE,
    Finding,
    Model,
    Verdict,
    p_text,
)

if TYPE_CHECKING:
    from pairmark.estimators.classifier import RuleClassifier

_FEW_SAMPLES = 15


class RandomTest(TypedDict, total=False):
    metric: str
    size: int
    draws: int
    observed: float
    median: float
    p_value: float
    plain_p_value: float


@dataclass(frozen=True)
class RandomSets:
    """The whole procedure, run again on random sets of as many features as the rule has."""

    size: int
    pool: int
    tests: dict[str, NullTest]
    """By measure, of which the last counts. There are none if the rule takes the whole pool."""

    @property
    def metric(self) -> str:
        return list(self.tests)[-1]

    @property
    def test(self) -> NullTest:
        return self.tests[self.metric]

    def table(self) -> pd.DataFrame:
        draws = {name: test.null for name, test in self.tests.items()}
        return pd.DataFrame({"draw": np.arange(len(self.test.null)) + 1, **draws})


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Discovery(HasClinicalTables, Comparison):
    """The chosen rule, its held-out performance beside the other adjustments, and the checks on it."""

    kind = "discover"

    clinical: ClinicalTables
    first_look: FirstLook
    pair_directions: pd.DataFrame
    """Each pair's unadjusted score at each site."""
    votes: Votes
    views: dict[str, PairView]
    pairs: pd.DataFrame
    """Every adjustment's pairs: adjustment, rank, higher, lower, score, ..."""
    signal: NullTest | None
    random_sets: RandomSets | None
    gain: Estimate
    """What the rule adds to the covariates-only model, on held-out samples."""
    gain_test: GainTest
    leak_control: Estimate
    effective_sample_size: float
    audit: pd.DataFrame
    """Each chosen feature's correlation with each covariate, and its R-squared on all of them."""
    vote_association: pd.DataFrame
    by_size: pd.DataFrame
    """Each kind of rule cut to its first pairs, and ridge: model, adjustment, metric, pairs, features, estimate."""
    risks: Calibration | None
    risk_groups: RiskGroups | None

    @property
    def rule(self) -> PairModel:
        return self.votes.model

    def with_rule(self, rule: PairModel) -> Discovery:
        return replace(self, votes=replace(self.votes, model=rule))

    @property
    def model(self) -> RuleClassifier:
        """The chosen rule as a fitted estimator."""
        # Commands need not wait for scikit-learn to be imported.
        from pairmark.estimators.classifier import as_classifier

        return as_classifier(self.rule)

    @property
    def adjust(self) -> Adjustment:
        return self.rule.spec.adjust or "none"

    @property
    def permutation_p(self) -> float:
        return self.signal.p_value if self.signal else np.nan

    @property
    def random_test(self) -> RandomTest:
        """The rule against the same procedure on random sets of features; empty if there are too few features."""
        if (sets := self._tested_sets) is None:
            return {}
        return {
            "metric": sets.metric,
            "size": sets.size,
            "draws": sets.test.draws,
            "observed": sets.test.observed,
            "median": float(np.median(sets.test.null)),
            "p_value": sets.test.p_value,
            "plain_p_value": sets.tests[self.metrics[0]].p_value,
        }

    @property
    def title(self) -> str:
        classes = self.rule.classes
        if self.rule.outcome != "classes":
            target = "time to event" if self.rule.outcome == "survival" else "a continuous outcome"
        elif len(classes) > 2:
            target = f"{len(classes)} classes"
        else:
            target = f"{class_name(classes[1])} against {class_name(classes[0])}"
        return f"Pair rules for {self.outcome_name}: {target}" if self.outcome_name else f"Pair rules for {target}"

    def kept_pairs(self, adjustment: str) -> pd.DataFrame:
        return self.pairs[self.pairs["adjustment"] == adjustment]

    def among_random(self, panel: str | None = None) -> AmongRandom | None:
        sets = self._tested_sets
        return None if sets is None else AmongRandom("the rule", MEASURE_NAMES[sets.metric], sets.test)

    @property
    def _saved(self) -> Model:
        return Model.of(self.rule.spec.rule, self.adjust)

    def name_of(self, model: Model) -> str:
        return {self._saved: THE_RULE, self._saved.with_covariates: RULE_AND_COVARIATES}.get(model, model.label)

    @property
    def _top_pair(self) -> str:
        """With several classes there is a rule for each, and no one best pair."""
        if len(self.rule.rules) == 1:
            return "The top pair"
        return f"The top pair for {class_name(self.rule.classes[self.rule.rules[0].contrast.case])}"

    @property
    def _by_site(self) -> pd.DataFrame:
        """The sites are in the clinical table."""
        return self.by_group.iloc[:0]

    @property
    def simplicity(self) -> pd.DataFrame:
        """Each kind of rule and ridge: its features, its held-out result, and its lead over the saved rule."""
        rows = []
        for row in self.by_size.groupby("model", sort=False).tail(1).to_dict("records"):
            model, metric = Model(row["model"], row["adjustment"]), row["metric"]
            lead = Estimate.undefined() if model == self._saved else self.difference(model, self._saved, metric)
            rows.append((*model.cells, metric, round(row["features"]), self.estimate(*model.cells, metric)[0], *lead))
        columns = ["model", "adjustment", "metric", "features", "estimate", "difference", "low", "high"]
        return pd.DataFrame(rows, columns=columns)

    @property
    def _is_adjusted(self) -> bool:
        return self.adjust in ("residual", "weight") and bool(self.analysed.covariates)

    @property
    def _tested_sets(self) -> RandomSets | None:
        return self.random_sets if self.random_sets and self.random_sets.tests else None

    @property
    def verdicts(self) -> dict[str, bool | None]:
        """The answers to "signal", "random" and "gain": True, False, or None where there was no test."""
        found = {"signal": verdict_of(self.signal), "random": self._random_verdict, "gain": self.gain_test.verdict}
        return {name: verdict.shown for name, verdict in found.items()}

    @property
    def _random_verdict(self) -> Verdict:
        sets = self._tested_sets
        return given_evidence(verdict_of(sets.test if sets else None), verdict_of(self.signal))

    def findings(self) -> list[Finding]:
        found = [self._performance()]
        if self.signal:
            answer = (
                f"Shuffled outcomes {'seldom' if self.permutation_p <= 0.1 else 'often'} gave top pairs that score as "
                f"high ({p_text(self.permutation_p)}, {self.signal.draws} permutations)."
            ) + too_few(self.signal, "permutations")
            beyond = " beyond the covariates" if self._is_adjusted else ""
            found.append(Finding.of(f"Is there any signal{beyond}?", answer, self.signal.verdict))
        if self.random_sets:
            found.append(self._against_random(self.random_sets))
        if self.analysed.covariates:
            alone = self.estimate(*COVARIATES_ONLY.cells).estimate
            both = self.estimate(*self._saved.with_covariates.cells).estimate
            found.append(gain_finding("the rule", self.analysed, self.gain_test, self.gain, alone, both))
        if len(self.pair_directions):
            found.append(self._agreement())
        return found + self.clinical.findings("the rule")

    def _agreement(self) -> Finding:
        table = self.pair_directions
        against = table[table["score"] <= 0]
        count = table["pair"].nunique()
        answer = f"{count - against['pair'].nunique()} of {count} do, in the samples that they were chosen on."
        if len(against):
            answer += (
                " " + "; ".join(f"{n} do not in {site}" for site, n in against["site"].value_counts().items()) + "."
            )
        return Finding("Do the pairs point the same way at every site?", answer)

    def _performance(self) -> Finding:
        estimates = {
            name: self.estimate(*self._saved.cells, name) for name in (*self.metrics, "balanced_accuracy", "r_squared")
        }
        parts = [
            f"{MEASURE_NAMES[name]} {value:.2f}." for name, value in estimates.items() if not np.isnan(value.estimate)
        ]
        if self.risk_groups:
            given = ", given the covariates" if self.analysed.covariates else ""
            parts.append(f"Hazard ratio of higher to lower risk{given}: {self.risk_groups.given_covariates:.2f}.")
        return Finding("How well does it do on held-out samples?", " ".join(parts))

    def _against_random(self, sets: RandomSets) -> Finding:
        question = "Does it beat random features?"
        if not sets.tests:
            answer = f"Not tested: the rule has {sets.size} features, and only {sets.pool} could be drawn at random."
            return Finding(question, answer)
        answer = (
            f"Its {MEASURE_NAMES[sets.metric]} is {sets.test.observed:.2f}, against a median of "
            f"{np.median(sets.test.null):.2f} for the same procedure and folds on {sets.test.draws} random sets of "
            f"{sets.size} features ({p_text(sets.test.p_value)})."
        )
        return random_finding(question, answer, sets.test, self._random_verdict)

    def cautions(self) -> list[str]:
        cautions, outcome = super().cautions() + self.first_look.cautions, self.analysed.outcome
        if self.leak_control.low > outcome.chance and self.leak_control.estimate > outcome.chance + 0.1 * (
            1 - outcome.chance
        ):
            cautions.append(
                f"The leak control failed: with features swapped between people of like covariates, the rule still "
                f"scored {self.leak_control:.2f}, so it is reading the covariates and its results cannot be trusted."
            )
        if self.effective_sample_size < min(2 * _FEW_SAMPLES, self.analysed.samples / 2):
            cautions.append(
                f"The comparison rests on the equivalent of {self.effective_sample_size:.0f} samples, of "
                f"{self.analysed.samples:,}: the classes are very unequal, or barely overlap in their covariates."
            )
        if outcome.rarest < _FEW_SAMPLES:
            cautions.append(f"There are only {outcome.rarest} {outcome.wording.rarest}, so every estimate is rough.")
        chosen = self.kept_pairs(self.adjust)
        if (frequency := chosen["selected_in_folds"].iloc[0]) < 0.5:
            cautions.append(
                f"{self._top_pair} was chosen in {frequency:.0%} of the folds. The performance is that of the "
                "procedure; another cohort might well give other pairs."
            )
        return cautions + self._better_rules()

    def _better_rules(self) -> list[str]:
        """The best of the other rules shown, if it clearly beat the saved one."""
        saved, metric, leads = self._saved, self.metrics[-1], {}
        for model in self.models:
            if model.is_rule and model != saved:
                leads[model] = self.difference(model, saved, metric)
        clear = {model: lead for model, lead in leads.items() if lead.low > 0}
        if not clear:
            return []
        best = max(clear, key=lambda model: clear[model].estimate)
        how = f"the adjustment {best.adjustment!r}" + (" and a k of 1" if best.name == "tsp" else "")
        if best.kind != saved.kind:
            how = f"the rule {best.kind!r}"
        return [
            f"The saved rule did clearly worse than {best.label}, whose {MEASURE_NAMES[metric]} is higher by "
            f"{clear[best]:.2f}. To save that one, choose {how}; having been picked for it, its score will flatter."
        ]

    def tables(self) -> dict[str, pd.DataFrame]:
        checks = [
            ("permutation_p", self.permutation_p, np.nan, np.nan),
            ("random_features_p", self.random_test.get("p_value", np.nan), np.nan, np.nan),
            ("gain_over_covariates", *self.gain),
            ("gain_p", self.gain_test.p_value, np.nan, np.nan),
            ("leak_control", *self.leak_control),
            ("effective_sample_size", self.effective_sample_size, np.nan, np.nan),
        ]
        tables = (
            super().tables()
            | self.clinical.tables()
            | {
                "pairs": self.labelled(self.pairs, "higher", "lower"),
                "by_size": self.by_size,
                "pair_directions": self.pair_directions,
                "simplicity": self.simplicity,
                "audit": self.audit,
                "vote_association": self.vote_association,
            }
        )
        tables["checks"] = pd.DataFrame(checks, columns=["check", *Estimate._fields])
        if self._tested_sets:
            tables["random_draws"] = self._tested_sets.table()
        for part in (self.risks, self.risk_groups):
            tables |= part.tables() if part else {}
        return tables

    def attachments(self) -> dict[str, bytes]:
        return {"model.json": model_json(self.rule)}

    def headline(self) -> Headline:
        return Headline(summary(self.rule), pair_sentences(self.rule, self.feature_labels), requirement(self.rule))

    def sections(self) -> list[Section]:
        grouped = "Each person is grouped by a rule that was fitted without them, in the first repeat."
        sections = [self._pair_section(), self._performance_section(), *risk_group_sections(self, grouped)]
        if len(self.by_size):
            sections.insert(2, self._simplicity_section())
        if self._tested_sets:
            reading = (
                "The whole procedure was run again on random sets of as many features as the rule has. A rule to the "
                "right of nearly all of them owes its performance to these particular features."
            )
            figure = drawing("The rule among random sets", plot.random_distribution, self)
            sections.append(Section("Against random features", reading, [figure]))
        if len(self.audit):
            sections.append(self._audit_section())
        sections.append(self._stability_section())
        sections[2:2] = self.clinical.sections()
        if len(self.pair_directions):
            reading = "A pair to the right of 0 at every site or cohort points the same way in each."
            sections.insert(
                1, Section("Site by site", reading, [drawing("Each pair's score", plot.pair_directions, self)])
            )
        sections = first_look_sections(self) + sections
        sections += risk_sections(self, "Scores are not risks, so they were calibrated inside each training fold.")
        return sections

    def _pair_section(self) -> Section:
        chosen, pairs = (
            self.pairs["adjustment"] == self.adjust,
            self.labelled(self.pairs, "higher", "lower").drop(columns=HALF_COUNTED),
        )
        caption = self._top_pair + (", without and with adjustment" if len(self.views) > 1 else "")
        return Section(
            "The pairs",
            f"In tables, the rule is {self._saved.label}. "
            "The line shows where the top pair changes sides. Scores run from 0 to 1 and come from the training "
            "samples, so they flatter. Assay units are relative: “higher” is about readings, not amounts.",
            [
                drawing(caption, plot.pair_scatter, self),
                drawing("The votes on the analysed samples", plot.vote_heatmap, self),
            ],
            [
                plain_table("The rule's pairs", pairs[chosen].drop(columns="adjustment")),
                plain_table("The pairs under the other adjustments", pairs[~chosen], folded=True),
            ],
        )

    def _simplicity_section(self) -> Section:
        table = self.simplicity.rename(columns={"estimate": self.by_size["metric"].iloc[0]}).drop(columns="metric")
        return Section(
            "The price of simplicity",
            "A vote counts comparisons, points weigh them, and ratios use how much higher one feature is than another. "
            "Ridge uses every feature, and shows what a rule gives up. All saw the same folds. A difference is from "
            "the saved rule, and is clear only if its interval leaves out 0. The lines show each rule cut to its first "
            "pairs.",
            [drawing("Held-out performance against the features to measure", plot.performance_by_size, self)],
            [plain_table("Each kind of rule, and ridge", table)],
        )

    def _audit_section(self) -> Section:
        return Section(
            "Confounding audit",
            "Features that follow the covariates closely may only restate them. Adjustment removes such links from the "
            "training samples by construction, so judge it by the held-out votes. With features swapped between people "
            f"of like covariates, the procedure scored {self.leak_control:.2f}; chance is "
            f"{self.analysed.outcome.chance:g}.",
            [
                drawing(
                    f"Features of the {ADJUSTMENT_NAMES[name]} rule",
                    plot.covariate_heatmap,
                    self,
                    name,
                    adjustment=name,
                )
                for name in self.audit["adjustment"].unique()
                if name in ("none", self.adjust)
            ],
            [
                plain_table("Correlation of held-out votes with the covariates", self.vote_association, folded=True),
            ],
        )

    def methods(self) -> list[str]:
        sentences = self._methods_of([self.rule])
        if others := [model.label for model in self.models if model.is_rule and model != self._saved]:
            sentences.append(f"The same folds also tested {listed(others)}.")
        if self.signal:
            within = " among people of similar covariate risk" if self._is_adjusted else ""
            sentences.append(
                f"The top pairs' scores were tested by {self.signal.draws:,} permutations of the outcome{within}."
            )
        if sets := self._tested_sets:
            sentences.append(
                f"The procedure was repeated on {sets.test.draws:,} random sets of {sets.size} features "
                "(Ellis et al. 2024)."
            )
        if self.analysed.covariates:
            sentences += ["The gain over the covariates was estimated by nested cross-validation.", methods.gain(True)]
        return sentences + self.clinical.methods()
