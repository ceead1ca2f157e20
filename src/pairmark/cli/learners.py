"""A learner and its settings, as typed."""

from typing import Any, Literal

from pairmark.errors import InputError

LearnerName = Literal["linear", "logistic", "lasso", "forest", "boosting", "ktsp", "flaml"]


def split_setting(text: str, option: str, form: str) -> tuple[str, str]:
    name, mark, value = text.partition("=")
    if not (name.strip() and mark and value.strip()):
        raise InputError(f"{option} is written {form}, not {text!r}.")
    return name.strip(), value.strip()


def configured_learner(name: str, settings: list[str] | None) -> Any:
    """The name alone, or with settings such as rounds=200, the learner's object."""
    if not settings:
        return name
    from pydantic import TypeAdapter, ValidationError

    from pairmark.learners.choice import METHODS
    from pairmark.names import find_name

    known = list(vars(METHODS[name]())) if name in METHODS else []
    values: dict[str, Any] = {}
    for key, value in (split_setting(text, "--learner-option", "NAME=VALUE") for text in settings):
        key = find_name(key.replace("-", "_"), known, "setting", f"the {name} learner")
        values[key] = value.split(",") if key == "estimators" else value
    try:
        return TypeAdapter(METHODS[name]).validate_python(values)
    except ValidationError as error:
        raise InputError(f"--learner-option {error.errors()[0]['loc'][0]}: {error.errors()[0]['msg']}.") from error
