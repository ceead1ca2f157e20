"""Which arms a baseline has."""

from dataclasses import dataclass

import numpy as np

from pairmark.analyses.baseline.arms import Arm, ArmKey
from pairmark.analyses.baseline.panels import NamedPanel
from pairmark.evaluation.random_panels import distinct_panels, matched_panels
from pairmark.learners.fold import Features
from pairmark.learners.protocol import NO_COVARIATES, Panels

MAIN_COVARIATES = "covariates"
_CURVE_SIZES = (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000)


@dataclass(frozen=True)
class ArmPlan:
    """How random panels are drawn, and which of the optional arms to run."""

    features: Features
    pool: np.ndarray
    reselect: bool
    exclude_panel: bool
    match: list[str]
    draws: int
    permutations: int
    all_features: bool
    size_curve: bool
    seed: int

    @property
    def suffixes(self) -> dict[str, str]:
        """Each arm comes alone and, where there are covariates, with them."""
        both = {"": NO_COVARIATES, "+covariates": MAIN_COVARIATES}
        return both if MAIN_COVARIATES in self.features.covariates else {"": NO_COVARIATES}

    @property
    def main_suffix(self) -> str:
        return list(self.suffixes)[-1]

    @property
    def tested(self) -> str:
        return "selected" if self.reselect else "panel"

    def pool_for(self, panel: NamedPanel) -> np.ndarray:
        return np.setdiff1d(self.pool, panel.columns) if self.exclude_panel else self.pool

    def arms(self, panels: list[NamedPanel], known: list[NamedPanel]) -> dict[ArmKey, Arm]:
        """The longest tasks come first, so that the threads finish together."""
        arms = {}
        everything = np.arange(self.features.values.shape[1])[None]
        for suffix, covariates in self.suffixes.items() if self.all_features else ():
            arms[ArmKey("all" + suffix)] = Arm(Panels(everything, covariates), "named")
        for name in self.features.covariates:
            arms[ArmKey(name)] = Arm(Panels(everything[:, :0], name), "named")
        main = self.suffixes[self.main_suffix]
        for size in self.curve_sizes() if self.size_curve else ():
            count = min(self.draws, int(np.clip(2000 // size, 3, 40)))
            weights = None if len(panels) > 1 or panels[0].weights is None else np.resize(panels[0].weights, size)
            drawn = distinct_panels(self.pool, size, count, self.seed)
            arms[ArmKey("size", str(size))] = Arm(Panels(drawn, main, weights), "brief")
        for panel in panels:
            arms |= self._panel_arms(panel)
        for panel in known:
            arms[ArmKey("known", panel.name)] = Arm(Panels(panel.columns[None], main, panel.weights), "named")
        return arms

    def curve_sizes(self) -> list[int]:
        return [size for size in _CURVE_SIZES if size < len(self.pool)]

    def _panel_arms(self, panel: NamedPanel) -> dict[ArmKey, Arm]:
        pool, select_from = self.pool_for(panel), self.pool if self.reselect else None
        if self.match:
            drawn = matched_panels(self.features.values, panel.columns, pool, self.match, self.draws, self.seed)
        else:
            drawn = distinct_panels(pool, len(panel.columns), self.draws, self.seed)
        arms = {}
        for suffix, covariates in self.suffixes.items():
            own = Panels(panel.columns[None], covariates, panel.weights)
            arms[ArmKey(self.tested + suffix, panel.name)] = Arm(own, "named", select_from)
            if self.permutations and not suffix:
                arms[ArmKey("permuted", panel.name)] = Arm(own, "permuted", select_from)
        for suffix, covariates in self.suffixes.items():
            arms[ArmKey("random" + suffix, panel.name)] = Arm(Panels(drawn, covariates, panel.weights), "random")
        return arms
