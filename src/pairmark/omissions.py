"""The record of what an analysis did not use."""

from dataclasses import dataclass, replace
from typing import Literal


@dataclass(frozen=True)
class LeftOut:
    """Things left out for one reason. Reports show only the count of samples, never their ids."""

    what: Literal["samples", "features", "columns", "values", "outcomes", "panels", "panel members"]
    reason: str
    count: int
    names: tuple[str, ...] = ()

    def without_ids(self) -> LeftOut:
        return replace(self, names=()) if self.what in ("samples", "values") else self
