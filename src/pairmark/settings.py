"""Checks on the settings that every analysis shares."""

from collections.abc import Collection, Iterable
from numbers import Integral
from typing import Any

from pairmark.errors import InputError
from pairmark.names import examples


def require_count(name: str, value: Any, least: int, most: int) -> int:
    """A whole number within its limits."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(f"{name} must be a whole number from {least:,} to {most:,}, not {value!r}.")
    return int(value)


def require_choice(name: str, value: Any, choices: Collection[str]) -> str:
    """One of a fixed set of words."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {examples(choices, len(choices))}, not {value!r}.")
    return value


def as_list(value: Any) -> list[Any]:
    """None as no items, and a lone name or number as one."""
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
