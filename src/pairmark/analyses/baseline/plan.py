"""Which arms a baseline has."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from pairmark.arrays import Ints
from pairmark.cohort.cohort import Cohort
from pairmark.cohort.panels import NamedPanel
from pairmark.evaluation.cross_validation import Arm
from pairmark.evaluation.random_panels import RandomPanels, distinct_panels
from pairmark.learners.protocol import Learner, Panels
from pairmark.learners.regression import Signature
from pairmark.learners.selected import Selected
from pairmark.measures.resampling import PER_BLOCK, Resamples
from pairmark.results.baseline import ArmKey
from pairmark.specs.analyses import BaselineSpec

_CURVE_SIZES = (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000)


@dataclass(frozen=True)
class ArmPlan:
    spec: BaselineSpec
    cohort: Cohort
    learner: Learner
    covariate_sets: dict[str, tuple[str, ...]]
    """The main set has no name."""
    pool: Ints
    resamples: Resamples

    @property
    def covariates(self) -> tuple[str, ...]:
        return self.covariate_sets.get("", ())

    @property
    def with_covariates(self) -> list[bool]:
        """Each arm comes alone and, where there are covariates, with them. The last is the main comparison."""
        return [False, True] if self.covariates else [False]

    @property
    def tested(self) -> Literal["panel", "selected"]:
        return "selected" if self.spec.origin == "this-data" else "panel"

    @cached_property
    def tested_learner(self) -> Learner:
        return (
            self.learner if self.tested == "panel" else Selected(self.learner, self.pool, self.cohort.outcome.targets)
        )

    @property
    def excludes_panel(self) -> bool:
        """Members picked on these samples are the pool's best, so removing them would handicap random panels."""
        return self.spec.exclude_panel and self.tested == "panel"

    def random_panels(self, panel: NamedPanel) -> RandomPanels:
        pool = np.setdiff1d(self.pool, panel.columns) if self.excludes_panel else self.pool
        return RandomPanels(
            self.cohort.features, panel.columns, pool, self.spec.draws, self.spec.random_state, self.spec.match
        )

    def panels_like(self, panel: NamedPanel, key: ArmKey, columns: Ints | None = None) -> Panels:
        """The named panel, or other `columns` in its place."""
        covariates = self.covariates if key.with_covariates else ()
        return Panels(panel.columns[None] if columns is None else columns, covariates, panel.weights)

    def arms(self, panels: list[NamedPanel], known: list[NamedPanel]) -> dict[ArmKey, Arm]:
        arms, main = {}, bool(self.covariates)
        if self.spec.all_features and not isinstance(self.learner, Signature):
            for beside in self.with_covariates:
                everything = Panels.of_first(len(self.cohort.features), self.covariates if beside else ())
                arms[ArmKey("all", beside)] = self._in_detail(self.learner, everything)
        for name, covariates in self.covariate_sets.items():
            arms[ArmKey("covariates", detail=name)] = self._in_detail(self.learner, Panels.of_first(0, covariates))
        if self.spec.size_curve:
            arms |= self._size_curve(panels)
        for panel in panels:
            arms |= self._panel_arms(panel)
        for panel in known:
            key = ArmKey("known", main, panel.name)
            arms[key] = Arm(self.learner, self.panels_like(panel, key), resamples=self.resamples)
        return arms

    def _in_detail(self, learner: Learner, panels: Panels) -> Arm:
        return Arm(learner, panels, resamples=self.resamples, training=True, keeps_scores=True)

    def _size_curve(self, panels: list[NamedPanel]) -> dict[ArmKey, Arm]:
        arms, weights = {}, panels[0].weights if len(panels) == 1 else None
        for size in (size for size in _CURVE_SIZES if size < len(self.pool)):
            count = min(self.spec.draws, int(np.clip(2000 // size, 3, 40)))
            drawn = distinct_panels(self.pool, size, count, self.spec.random_state)
            resized = None if weights is None else np.resize(weights, size)
            arms[ArmKey("size", detail=size)] = Arm(self.learner, Panels(drawn, self.covariates, resized))
        return arms

    def _panel_arms(self, panel: NamedPanel) -> dict[ArmKey, Arm]:
        arms, drawn = {}, self.random_panels(panel).first(self.spec.draws)
        one_block = replace(self.resamples, count=min(self.resamples.count, PER_BLOCK))
        for key in (ArmKey(self.tested, beside, panel.name) for beside in self.with_covariates):
            arms[key] = self._in_detail(self.tested_learner, self.panels_like(panel, key))
        for key in (ArmKey("random", beside, panel.name) for beside in self.with_covariates):
            arms[key] = Arm(self.learner, self.panels_like(panel, key, drawn), resamples=one_block, training=True)
        return arms
