"""What a model file may hold, with the checks that it is whole."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, JsonValue, model_validator

from pairmark.adjust.terms import Category, Factor, Numeric, Shape, Terms
from pairmark.arrays import Floats
from pairmark.cohort.outcome import Contrast, Kind
from pairmark.rules.decision import Decision, Target
from pairmark.rules.linear import Linear
from pairmark.rules.points import Points
from pairmark.rules.ratios import Ratios
from pairmark.rules.rule import Rule
from pairmark.rules.vote import Vote
from pairmark.specs.parts import MOST_PAIRS, RuleName

OF_A_KIND = ("points", "weight", "lower_bound", "upper_bound")

Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0)]
Label = bool | int | float | str


class Record(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, strict=True)


class EvidenceRecord(Record):
    score: Share
    unweighted_score: Share
    holds_in_cases: Share
    holds_in_controls: Share
    voting: Share
    true_in_cases: Share | None = None
    true_in_controls: Share | None = None


def _evidence(terms: Sequence[EvidenceRecord]) -> dict[str, Floats]:
    """Older files lack some of it."""
    columns = {name: [getattr(term, name) for term in terms] for name in EvidenceRecord.model_fields}
    return {name: np.array(values) for name, values in columns.items() if None not in values}


class PairTermsRecord(Record):
    higher: str
    lower: str
    points: Annotated[int, Field(ge=1)] | None = None
    weight: Positive | None = None
    lower_bound: float | None = None
    upper_bound: float | None = None


class PairRecord(EvidenceRecord, PairTermsRecord):
    pass


class MemberTermsRecord(Record):
    feature: str
    weight: float
    mean: float
    sd: Annotated[float, Field(ge=0)]
    non_detect: float


class MemberRecord(EvidenceRecord, MemberTermsRecord):
    pass


def _column(records: Sequence[Record], name: str) -> Floats:
    return np.array([getattr(record, name) for record in records], dtype=float)


class PanelRecord(Record):
    case: Label
    control: Label | None
    members: Annotated[list[MemberRecord], Field(min_length=1)]
    intercept: float
    log_offset: Annotated[float, Field(ge=0)] | None

    @property
    def names(self) -> list[str]:
        return [member.feature for member in self.members]

    def rule(self, contrast: Contrast, places: dict[str, int]) -> Rule:
        own, column = np.array([places[name] for name in self.names]), partial(_column, self.members)
        return Linear(
            contrast,
            own,
            own,
            _evidence(self.members),
            weights=column("weight"),
            means=column("mean"),
            spreads=column("sd"),
            floors=column("non_detect"),
            intercept=self.intercept,
            log_offset=self.log_offset,
        )


class DecisionRecord(Record):
    threshold: float
    target: tuple[Literal["sensitivity", "specificity"], Share] | None
    points: list[tuple[float, Share, Share]]
    intercept: float
    slope: Annotated[float, Field(ge=0)]
    prevalence: Annotated[float, Field(gt=0, lt=1)] | None

    def decision(self) -> Decision:
        target, points = Target(*self.target) if self.target else None, np.reshape(self.points, (-1, 3))
        return Decision(self.threshold, target, points, self.intercept, self.slope, self.prevalence)


class RuleRecord(Record):
    case: Label
    control: Label | None
    pairs: Annotated[list[PairRecord], Field(min_length=1, max_length=MOST_PAIRS)]
    cut: float | None = None
    spread: Positive | None = None
    is_logged: bool | None = None

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        needed = {"vote": [], "points": ["points"], "ratios": ["weight", "lower_bound", "upper_bound"]}[self.kind]
        for pair in self.pairs:
            if [name for name in OF_A_KIND if getattr(pair, name) is not None] != needed:
                raise ValueError(f"a pair does not have the fields of a rule of {self.kind}")
            if (pair.lower_bound or 0) > (pair.upper_bound or 0) or pair.higher == pair.lower:
                raise ValueError("a pair names one feature twice, or has its bounds the wrong way round")
        if self.kind == "vote" and len(set(self.names)) < len(self.names):
            raise ValueError("a rule uses a feature twice")
        if (self.cut is None) != (self.spread is None) or (self.kind == "ratios" and self.cut is None):
            raise ValueError("a rule lacks its cut or its spread")
        return self

    @property
    def names(self) -> list[str]:
        return [name for pair in self.pairs for name in (pair.higher, pair.lower)]

    @property
    def kind(self) -> RuleName:
        return "ratios" if self.is_logged is not None else "vote" if self.cut is None else "points"

    def rule(self, contrast: Contrast, places: dict[str, int]) -> Rule:
        column = partial(_column, self.pairs)
        higher, lower = (np.array([places[getattr(pair, side)] for pair in self.pairs]) for side in ("higher", "lower"))
        pairs = contrast, higher, lower, _evidence(self.pairs)
        if self.kind == "vote":
            return Vote(*pairs)
        cut, spread = np.array(self.cut), np.array(self.spread)
        if self.is_logged is None:
            return Points(*pairs, weights=column("points"), cut=cut, spread=spread)
        low, high = column("lower_bound"), column("upper_bound")
        return Ratios(
            *pairs, weights=column("weight"), cut=cut, spread=spread, low=low, high=high, is_logged=self.is_logged
        )


class NumericRecord(Record):
    kind: Literal["numeric"]
    name: str
    mean: float
    scale: Positive
    knots: tuple[float, float, float] | None


class CategoryRecord(Record):
    kind: Literal["category"]
    name: str
    levels: Annotated[tuple[str, ...], Field(min_length=1)]


class FactorRecord(Record):
    covariate: Annotated[int, Field(ge=0)]
    shape: Shape
    at: float


class RegressionRecord(Record):
    intercept: float
    coefficients: list[float]
    scale: Positive
    resolution: Positive
    shared_values: list[float]
    percentiles: tuple[float, float, float]


class ResidualsRecord(Record):
    log_offset: Annotated[float, Field(ge=0)] | None
    covariates: list[Annotated[NumericRecord | CategoryRecord, Field(discriminator="kind")]]
    products: list[Annotated[list[FactorRecord], Field(min_length=1)]] = []
    counted_features: Annotated[int, Field(ge=1)] | None = None
    features: dict[str, RegressionRecord]

    def terms(self) -> Terms:
        covariates = tuple(
            (Numeric if term.kind == "numeric" else Category)(**term.model_dump(exclude={"kind"}))
            for term in self.covariates
        )
        return Terms(
            covariates, tuple(tuple(Factor(**vars(factor)) for factor in product) for product in self.products)
        )

    @model_validator(mode="after")
    def _factors_exist(self) -> Self:
        for factor in (factor for product in self.products for factor in product):
            term = self.covariates[factor.covariate] if factor.covariate < len(self.covariates) else None
            is_level = isinstance(term, CategoryRecord) and factor.at in range(len(term.levels))
            if not (is_level if factor.shape == "level" else isinstance(term, NumericRecord)):
                raise ValueError("a product names a covariate or a level that is not there")
        return self


class ModelRecord(Record):
    format_version: Literal[1, 2]
    pairmark_version: str
    outcome: Kind
    classes: Annotated[list[Label], Field(min_length=2)]
    class_sizes: list[Annotated[int, Field(ge=0)]]
    settings: dict[str, JsonValue]
    rules: list[RuleRecord] = []
    panels: list[PanelRecord] = []
    counted_features: Annotated[int, Field(ge=1)] | None = None
    decision: DecisionRecord | None = None
    line: tuple[float, float] | None = None
    detected: dict[str, Share] | None = None
    gaps_are_low: bool = False
    residuals: ResidualsRecord | None

    def feature_names(self) -> list[str]:
        return list(dict.fromkeys(name for rule in self.parts for name in rule.names))

    @property
    def parts(self) -> list[RuleRecord | PanelRecord]:
        return [*self.rules, *self.panels]

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        count = len(self.classes)
        sides = [(rule.case, rule.control) for rule in self.parts]
        against_rest = [(label, None) for label in self.classes]
        pairwise = [(case, control) for n, control in enumerate(self.classes) for case in self.classes[n + 1 :]]
        if len(set(self.classes)) != count or len(self.class_sizes) != count:
            raise ValueError("the classes and their sizes do not agree")
        if sides != pairwise and (count == 2 or sides != against_rest):
            raise ValueError("the rules do not cover the classes")
        if any(rule.kind != self.settings.get("rule", "vote") for rule in self.rules):
            raise ValueError("the settings and the rules are of different kinds")
        if (self.line is not None) != (self.outcome == "continuous"):
            raise ValueError("a continuous outcome, and no other, has a line")
        if self.panels and (self.rules or self.residuals):
            raise ValueError("a panel has pairs or residuals beside it")
        if self.decision and (count > 2 or self.outcome != "classes"):
            raise ValueError("only a model of two classes has a threshold")
        if self.detected is not None and set(self.detected) != set(self.feature_names()):
            raise ValueError("the pairs and the shares detected name different features")
        if (self.settings.get("adjust") in ("center", "residual")) != (self.residuals is not None):
            raise ValueError("the adjustment and the stored residuals do not agree")
        if self.residuals is not None:
            width = self.residuals.terms().width
            if set(self.residuals.features) != set(self.feature_names()):
                raise ValueError("the pairs and the regressions name different features")
            if any(len(fit.coefficients) != width for fit in self.residuals.features.values()):
                raise ValueError("the coefficients do not match the covariates")
        return self
