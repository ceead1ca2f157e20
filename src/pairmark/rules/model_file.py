"""The model file: plain JSON, versioned, and checked in full when it is read."""

import json
import os
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from pairmark._version import __version__
from pairmark.adjust.residuals import Residuals
from pairmark.adjust.terms import Numeric
from pairmark.cohort.outcome import Contrast
from pairmark.errors import InputError
from pairmark.files import write_atomically
from pairmark.rules.additive import Additive
from pairmark.rules.linear import Linear
from pairmark.rules.model import PairModel
from pairmark.rules.model_records import (
    CategoryRecord,
    DecisionRecord,
    FactorRecord,
    Label,
    ModelRecord,
    NumericRecord,
    PanelRecord,
    RegressionRecord,
    ResidualsRecord,
    RuleRecord,
)
from pairmark.rules.ratios import Ratios
from pairmark.rules.rule import Rule
from pairmark.specs.analyses import FitSpec

FORMAT_VERSION = 2
"""Version 2 added fields. Those of version 1 mean what they did, and the rest have defaults."""
_SETTINGS = (
    "rule",
    "k",
    "adjust",
    "guards",
    "transform",
    "scale",
    "controls_only",
    "filter_features",
    "multiclass",
    "covariates",
    "categorical",
)
_LARGEST_FILE = 200 * 2**20


def model_settings(model: PairModel) -> dict[str, object]:
    return {name: getattr(model.spec, name) for name in _SETTINGS} | {"candidates": model.candidates}


def model_json(model: PairModel) -> bytes:
    """The model file's content."""
    labels = [label if isinstance(label, Label) else str(label) for label in model.classes]
    parts = [_rule_record(rule, model.features, labels) for rule in model.rules]
    decision = model.decision
    record = ModelRecord(
        format_version=2,
        pairmark_version=__version__,
        outcome=model.outcome,
        classes=labels,
        class_sizes=list(model.class_sizes),
        settings=json.loads(json.dumps(model_settings(model))),
        rules=[part for part in parts if isinstance(part, RuleRecord)],
        panels=[part for part in parts if isinstance(part, PanelRecord)],
        counted_features=None if model.residuals else model.counted_features,
        decision=None
        if decision is None
        else DecisionRecord.model_validate(vars(decision) | {"points": decision.points.tolist()}, strict=False),
        detected=None if model.detected is None else dict(zip(model.features, model.detected.tolist())),
        line=model.line,
        gaps_are_low=model.gaps_are_low,
        residuals=_residuals_record(model),
    )
    return (record.model_dump_json(indent=2, exclude_defaults=True) + "\n").encode()


def _rule_record(rule: Rule, features: tuple[str, ...], labels: list[Label]) -> RuleRecord | PanelRecord:
    columns = rule.names(features) | {name: values.tolist() for name, values in (rule.columns | rule.evidence).items()}
    rows = [dict(zip(columns, row)) for row in zip(*columns.values())]
    case, control = rule.contrast
    record: dict[str, object] = {"case": labels[case], "control": None if control is None else labels[control]}
    if isinstance(rule, Linear):
        return PanelRecord.model_validate(
            record | {"members": rows, "intercept": rule.intercept, "log_offset": rule.log_offset}
        )
    if isinstance(rule, Additive):
        record |= {"cut": float(rule.cut), "spread": float(rule.spread)}
    return RuleRecord.model_validate(
        record | {"pairs": rows, "is_logged": rule.is_logged if isinstance(rule, Ratios) else None}
    )


def save_model(model: PairModel, path: str | os.PathLike[str]) -> None:
    write_atomically(path, model_json(model))


def read_model(path: str | os.PathLike[str]) -> PairModel:
    """Read and check a model file."""
    file = Path(path)
    try:
        if file.stat().st_size > _LARGEST_FILE:
            raise InputError(f"{file} is over {_LARGEST_FILE // 2**20} MB, too large to be a model file.")
        content = json.loads(file.read_bytes())
    except OSError as error:
        raise InputError(f"The model file {file} cannot be read: {error.strerror}.") from error
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{file} is damaged or is not a model file: {error}. Get a fresh copy.") from error
    version = content.get("format_version") if isinstance(content, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"{file} has the newer format version {version}, and pairmark {__version__} reads up to "
            f"version {FORMAT_VERSION}. Upgrade pairmark."
        )
    try:
        return _from_record(ModelRecord.model_validate_json(json.dumps(content)))
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"])) or "its content"
        raise InputError(
            f"{file} is damaged or is not a model file ({place}: {problem['msg']}). Get a fresh copy."
        ) from error


def _residuals_record(model: PairModel) -> ResidualsRecord | None:
    fits = model.residuals
    if fits is None or model.ranges is None:
        return None
    return ResidualsRecord(
        log_offset=fits.log_offset,
        covariates=[
            NumericRecord(kind="numeric", **vars(term))
            if isinstance(term, Numeric)
            else CategoryRecord(kind="category", **vars(term))
            for term in fits.terms.covariates
        ],
        products=[[FactorRecord(**factor._asdict()) for factor in product] for product in fits.terms.products],
        counted_features=model.counted_features,
        features={
            name: RegressionRecord(
                intercept=float(fits.intercepts[place]),
                coefficients=fits.coefficients[:, place].tolist(),
                scale=float(fits.scales[place]),
                resolution=float(fits.resolutions[place]),
                shared_values=[value for value in fits.shared[place].tolist() if not np.isnan(value)],
                percentiles=tuple(model.ranges[place].tolist()),
            )
            for place, name in enumerate(model.features)
        },
    )


def _from_record(record: ModelRecord) -> PairModel:
    features = record.feature_names()
    places = {name: place for place, name in enumerate(features)}
    codes = {label: code for code, label in enumerate(record.classes)}
    rules = tuple(
        rule.rule(Contrast(codes[rule.case], None if rule.control is None else codes[rule.control]), places)
        for rule in record.parts
    )
    residuals = ranges = None
    if record.residuals is not None:
        fits = [record.residuals.features[name] for name in features]
        most_shared = max(len(fit.shared_values) for fit in fits)
        residuals = Residuals(
            record.residuals.terms(),
            record.residuals.log_offset,
            np.array([fit.shared_values + [np.nan] * (most_shared - len(fit.shared_values)) for fit in fits]),
            np.array([fit.intercept for fit in fits]),
            np.ascontiguousarray(np.array([fit.coefficients for fit in fits]).T),
            np.array([fit.scale for fit in fits]),
            np.array([fit.resolution for fit in fits]),
        )
        ranges = np.array([fit.percentiles for fit in fits])
    return PairModel(
        tuple(features),
        tuple(record.classes),
        tuple(record.class_sizes),
        record.outcome,
        rules,
        residuals,
        FitSpec.of({name: record.settings[name] for name in _SETTINGS if name in record.settings}, "load_model"),
        candidates if isinstance(candidates := record.settings.get("candidates"), int) else None,
        ranges,
        record.residuals.counted_features if record.residuals else record.counted_features,
        None if record.detected is None else np.array([record.detected[name] for name in features]),
        record.gaps_are_low,
        record.decision.decision() if record.decision else None,
        record.line,
    )
