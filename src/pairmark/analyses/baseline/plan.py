"""Which arms a baseline has."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from pairmark.arrays import Ints
from pairmark.cohort.cohort import Cohort
from pairmark.cohort.panels import NamedPanel
from pairmark.evaluation.arms import Arm
from pairmark.evaluation.null_tests import Draws
from pairmark.evaluation.random_panels import RandomPanels, distinct_panels
from pairmark.learners.protocol import Learner, Panels
from pairmark.learners.regression import Signature
from pairmark.learners.selected import Selected
from pairmark.measures.resampling import PER_BLOCK, Resamples
from pairmark.results.baseline import ArmKey
from pairmark.rules.decision import Target
from pairmark.specs.analyses import BaselineSpec

MOST_COMPARED = 20
"""Up to this many panels are compared with each other, and get clinical tables."""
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
    draws: Draws
    _random_arms: dict[Hashable, Arm] = field(default_factory=dict)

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
            self.learner
            if self.tested == "panel"
            else Selected(self.learner, self.spec.selector, self.pool, self.cohort.outcome.targets)
        )

    @property
    def is_fixed(self) -> bool:
        """Whether a panel's score owes nothing to the outcome."""
        return isinstance(self.learner, Signature) and self.learner.is_directed

    @property
    def excludes_panel(self) -> bool:
        """Members picked on these samples are the pool's best, so removing them would handicap random panels."""
        return self.spec.exclude_panel and self.tested == "panel"

    def pool_for(self, panel: NamedPanel) -> Ints:
        return self.pool[~np.isin(self.pool, panel.columns)] if self.excludes_panel else self.pool

    def random_panels(self, panel: NamedPanel) -> RandomPanels:
        spec = self.spec
        return RandomPanels(
            self.cohort, panel.columns, self.pool_for(panel), self.draws.most, spec.random_state, spec.match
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
        return Arm(
            learner, panels, resamples=self.resamples, training=True, keeps_scores=True, target=Target.of(self.spec)
        )

    def _size_curve(self, panels: list[NamedPanel]) -> dict[ArmKey, Arm]:
        arms, weights = {}, panels[0].weights if len(panels) == 1 else None
        for size in (size for size in _CURVE_SIZES if size < len(self.pool)):
            count = min(self.spec.draws, int(np.clip(2000 // size, 3, 40)))
            drawn = distinct_panels(self.pool, size, count, self.spec.random_state)
            resized = None if weights is None else np.resize(weights, size)
            arms[ArmKey("size", detail=size)] = Arm(self.learner, Panels(drawn, self.covariates, resized))
        return arms

    def _panel_arms(self, panel: NamedPanel) -> dict[ArmKey, Arm]:
        arms = {}
        for key in (ArmKey(self.tested, beside, panel.name) for beside in self.with_covariates):
            arm = self._in_detail(self.tested_learner, self.panels_like(panel, key))
            is_needed = self.cohort.outcome.kind != "survival" or bool(self.spec.against)
            arms[key] = replace(
                arm, keeps_unseen=is_needed and not key.with_covariates and self.draws.family <= MOST_COMPARED
            )
        for key in (ArmKey("random", beside, panel.name) for beside in self.with_covariates):
            arms[key] = self._random_arm(panel, key)
        return arms

    def _random_arm(self, panel: NamedPanel, key: ArmKey) -> Arm:
        """Panels of one size share their random ones, unless those depend on the members."""
        is_particular = self.spec.match or self.excludes_panel or panel.weights is not None
        shared_by = (key.with_covariates, panel.name if is_particular else len(panel.columns))
        shared = self._random_arms.get(shared_by)
        if shared is not None and self.random_panels(panel).is_itself(shared.panels.columns).any():
            shared_by = (key.with_covariates, panel.name)
        if shared_by not in self._random_arms:
            drawn = self.panels_like(panel, key, self.random_panels(panel).first(self.spec.draws))
            one_block = replace(self.resamples, count=min(self.resamples.count, PER_BLOCK))
            self._random_arms[shared_by] = Arm(
                self.learner, drawn, resamples=one_block, training=True, target=Target.of(self.spec)
            )
        return self._random_arms[shared_by]

    def later_arms(self, arms: dict[ArmKey, Arm]) -> dict[ArmKey, Arm]:
        """What the repeats after the first run: no bootstraps, and of random panels only the main measure."""
        lighter = {
            id(arm): Arm(arm.learner, arm.panels)
            if key.kind == "random"
            else replace(arm, resamples=replace(self.resamples, count=0))
            for key, arm in arms.items()
        }
        return {key: lighter[id(arm)] for key, arm in arms.items() if key.kind not in ("all", "size")}
