"""The result of testing panels against random features and covariates."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pairmark.evaluation.intervals import Estimate
from pairmark.evaluation.measures import main_measure
from pairmark.names import examples
from pairmark.results.base import MEASURE_NAMES, SIGNIFICANCE, Finding, Result, estimate_in, p_text, verdict

_LARGE_SHARE_OF_POOL = 0.05


@dataclass(kw_only=True, repr=False)
class Baseline(Result):
    """Every arm's performance on the same splits, and the three tests of each panel."""

    kind = "baseline"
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
    def p_value(self) -> Any:
        """The named panel against random ones (a Series for several panels). None for origin "this-data"."""
        if self.settings["origin"] == "this-data":
            return None
        values = self.tests.set_index("panel")["p_value"]
        return float(values.iloc[0]) if len(values) == 1 else values

    @property
    def metric(self) -> str:
        return main_measure(self.settings["survival"])

    @property
    def tested(self) -> str:
        """The arm that stands for the panel."""
        return "selected" if self.settings["origin"] == "this-data" else "panel"

    @property
    def suffix(self) -> str:
        """What the main comparison adds to an arm's name."""
        return "+covariates" if self.settings["covariates"] else ""

    @property
    def title(self) -> str:
        subject = f"A panel of {self.tests['size'].iloc[0]}" if len(self.tests) == 1 else f"{len(self.tests)} panels"
        name = self.settings.get("outcome")
        return f"{subject} against random features" + (f", for {name}" if name else "")

    def member_names(self) -> str:
        """The tested features of a single panel."""
        return examples(self.members["feature"].dropna().unique(), 20) if len(self.tests) == 1 else ""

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
        if self.suffix:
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
        random = self.draws[self.draws["arm"] == "random" + self.suffix][self.metric]
        answer = (
            f"{'With the covariates, ' + subject if self.suffix else subject.capitalize()} scores "
            f"{test['estimate']:.2f}, and 95% of {test['draws']:,} random panels score {random.quantile(0.025):.2f} to "
            f"{random.quantile(0.975):.2f} ({p_text(p)}). Its lead over their mean is {advantage:+.3f}."
        )
        if self.suffix:
            answer += f" Without the covariates, {p_text(test['plain_p_value'])}."
        if not p <= SIGNIFICANCE:
            answer += " That does not make the panel useless: it means other features of this number can do as well."
        return Finding("Is it better than random features?", answer, verdict(p <= SIGNIFICANCE))

    def _many_findings(self) -> list[Finding]:
        questions = {"signal_q": "Is there any signal?", "q_value": "Are they better than random features?"}
        if self.suffix:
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
        if (fewest := self.tests["draws"].min()) < min(self.settings["draws"], 99):
            cautions.append(f"The pool gave only {fewest} different random panels, which limits how small p can be.")
        if self.settings["exclude_panel"] and (self.tests["size"] > _LARGE_SHARE_OF_POOL * self.tests["pool"]).any():
            cautions.append(
                "The panel is over a twentieth of the pool, and random panels exclude its members, which makes p "
                "somewhat too small. --no-exclude-panel gives the exact test."
            )
        return cautions

    def tables(self) -> dict[str, pd.DataFrame]:
        names = ("summary", "training", "draws", "tests", "members", "size_curve", "known")
        return {name: getattr(self, name) for name in names}
