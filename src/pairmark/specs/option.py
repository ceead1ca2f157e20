"""What an option is, and how a spec checks and records its options."""

import difflib
import inspect
import textwrap
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import MISSING, dataclass, fields, replace
from functools import cache
from numbers import Integral, Real
from pathlib import Path
from types import NoneType, UnionType
from typing import (
    Any,
    ClassVar,
    Literal,
    NamedTuple,
    Self,
    Union,
    cast,
    dataclass_transform,
    get_args,
    get_origin,
    get_type_hints,
)

from pairmark.errors import InputError
from pairmark.names import examples


@dataclass(frozen=True)
class Option:
    """Annotates a field of a spec."""

    help: str
    between: tuple[int, int] | None = None
    flag: str | None = ""
    """Its name on the command line, if that is not the field's. None for an option that only Python has."""
    typed: object = None
    """Its type on the command line, where Python also takes objects."""
    parse: Callable[[Any], object] | None = None
    """Turns what was typed into the field's value."""
    negatable: bool = False
    """Whether a switch has a --no- form although it is off by default."""
    per_sample: bool = False
    """Whether it may hold samples' ids or values, which are never recorded."""


class SpecField(NamedTuple):
    name: str
    hint: object
    default: object
    option: Option
    heading: str


@dataclass_transform(frozen_default=True, kw_only_default=True)
class _Frozen:
    def __init_subclass__(cls) -> None:
        # Each generated method adds to the start-up time of every command.
        dataclass(cls, frozen=True, kw_only=True, eq=False, repr=False)


class Spec(_Frozen):
    """Options that are checked as they are set. Specs are combined by inheriting from several."""

    heading: ClassVar[str] = "Analysis"

    def __post_init__(self) -> None:
        for field in fields_of(type(self)):
            object.__setattr__(self, field.name, _checked(field, field.hint, getattr(self, field.name)))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.settings()})"

    @classmethod
    def of(cls, options: Mapping[str, object], caller: str) -> Self:
        """From the keyword arguments of `caller`, which is what a mistake in their names is reported against."""
        known = {field.name: field for field in fields_of(cls)}
        for name in options.keys() - known.keys():
            nearest = difflib.get_close_matches(name, known, n=1)
            hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
            raise TypeError(f"{caller}() has no option {name!r}.{hint}")
        for name, field in known.items():
            if field.default is MISSING and name not in options:
                raise TypeError(f"{caller}() needs the option {name!r}. {field.option.help}")
        return cls(**options)

    def part[Part: Spec](self, spec: type[Part], **changes: object) -> Part:
        """Another spec, with the options that the two have in common."""
        shared = {field.name for field in fields_of(spec)} & vars(self).keys()
        return spec(**{name: getattr(self, name) for name in shared} | changes)

    def without_data(self) -> Self:
        """For a result to keep: without samples' labels, other cohorts or callbacks."""
        dropped = [
            field.name for field in fields_of(type(self)) if field.option.per_sample or field.option.flag is None
        ]
        return replace(self, **dict.fromkeys(dropped))

    def settings(self) -> dict[str, object]:
        """The options that are plain values, ready for JSON."""
        values = [
            (field, getattr(self, field.name)) for field in fields_of(type(self)) if field.option.flag is not None
        ]
        return {field.name: value for field, value in values if _is_plain(value, field.option)}


def fields_of(spec: type[Spec]) -> tuple[SpecField, ...]:
    """A spec's options, each under the heading of the spec that declares it."""
    return _fields_of(cast(Hashable, spec))


@cache
def _fields_of(spec: type[Spec]) -> tuple[SpecField, ...]:
    hints, found = get_type_hints(spec, include_extras=True), []
    for field in fields(spec):
        hint, option = get_args(hints[field.name])
        home = next(base for base in spec.__mro__ if field.name in inspect.get_annotations(base))
        found.append(SpecField(field.name, hint, field.default, option, vars(home).get("heading", Spec.heading)))
    return tuple(found)


def _is_plain(value: object, option: Option) -> bool:
    if isinstance(value, tuple | list) and not option.per_sample:
        return all(isinstance(item, str | int | float) for item in value)
    return isinstance(value, str | int | float | None)


def _checked(field: SpecField, hint: object, value: object) -> object:
    origin, parts = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType) and parts[1:] == (NoneType,):
        return None if value is None else _checked(field, parts[0], value)
    if origin is Sequence:
        items = [_checked(field, parts[0], item) for item in as_list(value)]
        # One file may serve several cohorts.
        return tuple(items if parts[0] is Path else dict.fromkeys(items))
    if origin is Literal:
        return require_choice(field.name, value, parts)
    if hint is float and field.option.between:
        return require_number(field.name, value, *field.option.between)
    if hint is int and field.option.between:
        return require_count(field.name, value, *field.option.between)
    return bool(value) if hint is bool else value


def require_count(name: str, value: object, least: int, most: int) -> int:
    """A whole number within its limits."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(f"{name} must be a whole number from {least:,} to {most:,}, not {value!r}.")
    return int(value)


def require_number(name: str, value: object, least: float, most: float) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not least <= float(value) <= most:
        raise InputError(f"{name} must be a number from {least:g} to {most:g}, not {value!r}.")
    return float(value)


def require_choice(name: str, value: object, choices: Collection[str]) -> str:
    """One of a fixed set of words."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {examples(choices, len(choices))}, not {value!r}.")
    return value


def as_list(value: object) -> list[object]:
    """None as no items, and a lone name or number as one."""
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def split_setting(text: str, flag: str, form: str) -> tuple[str, str]:
    """The two sides of a typed NAME=VALUE."""
    name, mark, value = text.partition("=")
    if not (name.strip() and mark and value.strip()):
        raise InputError(f"{flag} is written {form}, not {text!r}.")
    return name.strip(), value.strip()


def parameters_text(spec: type[Spec], only: Collection[str] | None = None) -> str:
    """A docstring's section on the spec's options."""
    lines = ["Parameters", "----------"]
    for field in fields_of(spec):
        if only is None or field.name in only:
            default = "" if field.default is MISSING else f" : default {field.default!r}"
            choices = [f"One of {examples(words, len(words))}."] if (words := choices_of(field)) else []
            lines += [
                field.name + default,
                *textwrap.wrap(
                    " ".join([field.option.help, *choices]), 100, initial_indent="    ", subsequent_indent="    "
                ),
            ]
    return "\n".join(lines)


def choices_of(field: SpecField) -> tuple[str, ...]:
    """The words that an option is chosen from, if it is."""
    hint = field.option.typed or field.hint
    while get_args(hint) and get_origin(hint) is not Literal:
        hint = get_args(hint)[0]
    return get_args(hint)
