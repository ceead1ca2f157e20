"""Repeated cross-validation of pair rules and their comparators on shared folds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pairmark.analyses.compared_models import ComparedModels
from pairmark.cohort.binary import Binary
from pairmark.cohort.cohort import Cohort, prepare_cohort
from pairmark.cohort.description import Analysed, cohort_digests
from pairmark.cohort.sampling import Partition
from pairmark.errors import InputError
from pairmark.evaluation.arms import Arm
from pairmark.evaluation.cross_validation import cross_validate
from pairmark.learners.adjusted import OnResiduals, uses_residuals
from pairmark.learners.final_rule import FinalRule, default_adjustment, fit_final_rule, pair_rules
from pairmark.learners.fold import Fold, folds_of
from pairmark.learners.methods import Forest, PaperLasso
from pairmark.learners.one_by_one import OneByOne
from pairmark.learners.pair_rules import PairRules, TopPair
from pairmark.learners.protocol import Learner, Panels
from pairmark.learners.ridge import Ridge
from pairmark.learners.scaling import Scaling
from pairmark.learners.stacked import Stacked
from pairmark.parallel import Workers, single_threaded_blas
from pairmark.results.comparison import Comparison
from pairmark.rules.decision import Target
from pairmark.specs.analyses import CompareSpec, CrossValidationSpec, ModelName
from pairmark.specs.parts import Adjustment, ClinicalSpec
from pairmark.wording import COVARIATES_ONLY, Model

_TOP_FEATURES = 20
_REPEATS_FOR_VARIANCE = 3


@single_threaded_blas
def compare(X: ArrayLike, y: ArrayLike, spec: CompareSpec) -> Comparison:
    workers, cohort = Workers.create(spec), prepare_cohort(X, y, spec)
    adjustments = spec.adjust or dict.fromkeys(["none", default_adjustment(cohort, spec)])
    models = models_under(cohort, [name for name in spec.models if name != "covariates"], list(adjustments))
    if not models:
        raise InputError("Name at least one model to compare.")
    rules = {
        model.rule: pair_rules(cohort, spec, model.adjustment, workers.count, model.kind)
        for model in models
        if model.has_rule
    }
    plan = Plan.create(cohort, spec, spec.repeats, workers)
    finals = {model: fit_final_rule(learner, plan.whole) for model, learner in rules.items()}
    compared = plan.cross_validate(models, rules)
    drawn = [model for model in compared.validated if model.name != "tsp" and not model.at_prevalence]
    result = plan.comparison(compared, list(compared.validated), drawn, finals)
    unusable = dict.fromkeys(entry for final in finals.values() for entry in final.left_out)
    return replace(result, left_out=(*result.left_out, *unusable))


def models_under(cohort: Cohort, names: Sequence[ModelName], adjustments: Sequence[Adjustment]) -> list[Model]:
    """Each model under each adjustment that is defined for it. LASSO and the forest take no weights."""
    models = [Model(name, adjustment) for adjustment in adjustments for name in names]
    # Points and ratios take the features as measured, and have their own way with the covariates.
    as_measured: dict[Adjustment, Adjustment] = {"center": "none", "residual": "weight"}
    models = [
        model if model.kind == "vote" else Model(model.name, as_measured.get(model.adjustment, model.adjustment))
        for model in models
    ]
    comparators = [model.name for model in models if model.is_comparator]
    if comparators and (not isinstance(cohort.outcome, Binary) or list(adjustments) == ["weight"]):
        raise InputError(f"{comparators[0]!r} needs an outcome of classes, and raw, centred or residual features.")
    return [model for model in dict.fromkeys(models) if not (model.is_comparator and model.adjustment == "weight")]


@dataclass(frozen=True)
class Plan:
    """A cohort's splits, and the steps on them that `compare` and `discover` share."""

    spec: CrossValidationSpec
    partitions: list[Partition]
    whole: Fold
    folds: list[Fold]

    @classmethod
    def create(cls, cohort: Cohort, spec: CrossValidationSpec, repeats: int, workers: Workers) -> Plan:
        seed = spec.random_state
        partitions = cohort.sampling.partitions(cohort.outcome, spec.folds, seed, repeats)
        # Taking logs unasked is one of the guards.
        scaling = Scaling(spec.transform if spec.guards or spec.transform == "log" else "none")
        return cls(
            spec,
            partitions,
            Fold.whole(cohort, workers, seed, scaling),
            folds_of(cohort, partitions, workers, seed, scaling),
        )

    @property
    def cohort(self) -> Cohort:
        return self.whole.cohort

    def arm(self, model: Model, rules: Mapping[Model, PairRules]) -> Arm:
        covariates = self.cohort.covariates.names
        panels = Panels.of_first(len(self.cohort.features))
        learner: Learner
        if model.name == "ridge" or model.is_comparator:
            learner = Ridge(features_only=True)
            if model.is_comparator:
                learner = OneByOne(Forest() if model.name == "forest" else PaperLasso())
            if model.adjustment == "weight":
                panels = replace(panels, covariates=covariates)
            if uses_residuals(model.adjustment):
                learner = OnResiduals(learner, self.spec, model.adjustment)
        elif model.is_rule:
            learner = TopPair(rules[model.rule]) if model.name == "tsp" else rules[model.rule]
        else:
            learner = Stacked(rules[model.rule] if model.has_rule else Ridge(), calibrated=True)
            panels = Panels.of_first(0 if model == COVARIATES_ONLY else panels.size, covariates)
        # At equal covariates, the covariates' own model only shows which samples it got wrong.
        adjusted = bool(covariates) and model != COVARIATES_ONLY
        # R² needs a line from score to outcome, learned in each fold. `discover` needs it of its own rule only.
        in_units = self.cohort.outcome.kind == "continuous" and (
            model == COVARIATES_ONLY or isinstance(self.spec, CompareSpec)
        )
        return Arm(
            learner,
            panels,
            at_equal_covariates=adjusted,
            keeps_scores=True,
            influence_repeats=_REPEATS_FOR_VARIANCE,
            keeps_unseen=in_units,
        )

    def cross_validate(
        self, models: Sequence[Model], rules: Mapping[Model, PairRules], saved: Model | None = None
    ) -> ComparedModels:
        """The models, and with covariates also the model of those alone. The `saved` one gets a threshold."""
        arms = {model: self.arm(model, rules) for model in models}
        if saved and isinstance(spec := self.spec, ClinicalSpec):
            arms[saved] = replace(
                arms[saved],
                target=Target.of(spec),
                keeps_unseen=bool(spec.against) or self.cohort.outcome.kind == "continuous",
            )
        if self.cohort.covariates:
            arms = {COVARIATES_ONLY: self.arm(COVARIATES_ONLY, rules)} | arms
        validated = {}
        for model, by_fold in cross_validate(arms, self.folds, self.whole.workers, "Cross-validating").items():
            validated[model] = by_fold
            if model.is_comparator:
                validated[model._replace(at_prevalence=True)] = by_fold
        return ComparedModels(self.folds, validated)

    def comparison(
        self,
        compared: ComparedModels,
        shown: Sequence[Model],
        drawn: Sequence[Model],
        finals: Mapping[Model, FinalRule],
    ) -> Comparison:
        """With tables for the models `shown`, and curves for those `drawn`."""
        analysed = Analysed.of(self.cohort, self.spec.random_state, self.partitions)
        analysed = replace(analysed, coding=self.whole.coded(analysed.covariates).coding.terms.described())
        main = next((model for model in reversed(drawn) if model.is_rule), shown[-1])
        leading = {
            model: self._top_features(model, finals)
            for model in shown
            if (model.is_rule and model.rule in finals) or (model.is_comparator and not model.at_prevalence)
        }
        ranked = [(*model.cells, rank, name) for model, names in leading.items() for rank, name in enumerate(names, 1)]
        shared = [
            (*one.cells, *other.cells, len(set(leading[one]) & set(leading[other])))
            for one, other in combinations(leading, 2)
        ]
        pair_frequency, feature_frequency = compared.frequencies(main.kind)
        return Comparison(
            settings=self.spec.settings() | analysed.settings(),
            analysed=analysed,
            left_out=self.cohort.left_out,
            notes=self.cohort.notes,
            inputs=cohort_digests(self.cohort, self.whole.workers),
            models=tuple(shown),
            rules={model.adjustment: final.model for model, final in finals.items() if model.kind == main.kind},
            other_rules=tuple(final.model for model, final in finals.items() if model.kind != main.kind),
            summary=compared.summary(shown),
            folds=compared.fold_table(shown),
            differences=compared.differences(shown),
            pair_frequency=pair_frequency,
            feature_frequency=feature_frequency,
            top_features=pd.DataFrame(ranked, columns=["model", "adjustment", "rank", "feature"]),
            overlap=pd.DataFrame(
                shared, columns=["model", "adjustment", "other_model", "other_adjustment", "shared_features"]
            ),
            per_class=compared.per_class(shown),
            confusion=compared.confusion(shown),
            curves=compared.curves(drawn),
            by_group=compared.by_site(main, self.spec.site_column),
            by_group_of=main,
        )

    def _top_features(self, model: Model, finals: Mapping[Model, FinalRule]) -> list[str]:
        """A model's leading features when it is fitted to every sample."""
        if model.is_rule:
            final = finals[model.rule].model
            pairs = (final.first(1) if model.name == "tsp" else final).pair_table()
            return list(dict.fromkeys(pairs[["higher", "lower"]].to_numpy().ravel()))
        arm = self.arm(model, {})
        importances = arm.learner.start([self.whole])(self.whole, arm.panels, False).importances
        assert importances is not None
        order = np.argsort(-importances, kind="stable")[: min(_TOP_FEATURES, np.count_nonzero(importances))]
        return [self.cohort.features.names[column] for column in order]
