"""Formulas that mean the same in R, a spreadsheet and JavaScript.

The three disagree about missing values, so no formula ever meets one. Each input is a number, 0 where there is
none, beside a state that says so.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Literal, NamedTuple

GAP, MEASURED, NOT_DETECTED, UNREADABLE = range(4)
_TERMS_PER_STEP = 40
"""Keeps a spreadsheet's formulas, and R's nesting, well within their limits."""


@dataclass(frozen=True, eq=False)
class Formula:
    """An operation on other formulas, or with `number` a constant, an input or an earlier step."""

    operation: str
    parts: tuple[Formula, ...] = ()
    number: float = 0

    def __add__(self, other: Operand) -> Formula:
        return apply("+", self, other)

    def __sub__(self, other: Operand) -> Formula:
        return apply("-", self, other)

    def __mul__(self, other: Operand) -> Formula:
        return apply("*", self, other)

    def __truediv__(self, other: Operand) -> Formula:
        return apply("/", self, other)

    def __gt__(self, other: Operand) -> Formula:
        return apply(">", self, other)

    def __and__(self, other: Formula) -> Formula:
        return apply("and", self, other)

    def __or__(self, other: Formula) -> Formula:
        return apply("or", self, other)

    def equals(self, other: Operand) -> Formula:
        return apply("==", self, other)

    def choose(self, if_true: Operand, if_false: Operand) -> Formula:
        return apply("if", self, if_true, if_false)

    def between(self, low: float, high: float) -> Formula:
        return apply("min", apply("max", self, low), high)

    def written(self, spellings: dict[str, str], leaf: Callable[[str, int], str]) -> str:
        """`spellings` has a template for each operation but arithmetic, and `leaf` names an input or a step."""
        if self.operation == "constant":
            text = repr(self.number).removesuffix(".0")
            return f"({text})" if text.startswith("-") else text
        if not self.parts:
            return leaf(self.operation, int(self.number))
        template = spellings.get(self.operation, f"({{}} {self.operation} {{}})")
        return template.format(*(part.written(spellings, leaf) for part in self.parts))


Operand = Formula | float


def constant(number: float) -> Formula:
    return Formula("constant", number=float(number))


def apply(operation: str, *operands: Operand) -> Formula:
    return Formula(operation, tuple(each if isinstance(each, Formula) else constant(each) for each in operands))


class Input(NamedTuple):
    name: str
    role: Literal["feature", "covariate", "total"]
    levels: tuple[str, ...] = ()
    """Of a category, whose value is then its level's place, from 1."""


class Reading(NamedTuple):
    value: Formula
    state: Formula

    @property
    def is_measured(self) -> Formula:
        return self.state.equals(MEASURED)


@dataclass
class Program:
    """Steps in order, each of which may use the inputs and the steps before it."""

    inputs: list[Input] = field(default_factory=list)
    steps: list[tuple[str, Formula]] = field(default_factory=list)
    outputs: dict[str, int] = field(default_factory=dict)
    """The steps that hold `score`, `call` (a label's place, from 1) and perhaps `risk` or an `estimate`."""
    labels: list[str] = field(default_factory=list)

    def read(self, given: Input) -> Reading:
        self.inputs.append(given)
        return Reading(*(Formula(part, number=len(self.inputs) - 1) for part in Reading._fields))

    def step(self, meaning: str, formula: Formula) -> Formula:
        self.steps.append((meaning, formula))
        return Formula("step", number=len(self.steps) - 1)

    def total(self, meaning: str, terms: Sequence[Formula], operation: str = "+") -> Formula:
        """From left to right, as pairmark adds them."""
        found = terms[0]
        for start in range(1, max(len(terms), 2), _TERMS_PER_STEP):
            run = terms[start : start + _TERMS_PER_STEP]
            found = self.step(meaning, reduce(lambda a, b: apply(operation, a, b), run, found))
        return found

    def output(self, name: str, formula: Formula) -> None:
        self.outputs[name] = int(self.step(name, formula).number)
