"""Finding the user's panels among the features."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from pairmark.arrays import Floats, Ints
from pairmark.errors import InputError
from pairmark.io import read_panels
from pairmark.names import examples, match_names, natural_order
from pairmark.omissions import LeftOut
from pairmark.specs.option import as_list

MOST_PANELS = 5000


@dataclass(frozen=True)
class NamedPanel:
    """A panel as matched in the data. `spellings` maps each member given to the data's name, or None."""

    name: str
    columns: Ints
    weights: Floats | None
    spellings: dict[str, str | None]

    @property
    def absent(self) -> list[str]:
        return [member for member, found in self.spellings.items() if found is None]

    @property
    def is_usable(self) -> bool:
        return len(self.columns) >= max(len(self.absent), 1)

    def member_table(self) -> pd.DataFrame:
        table = pd.DataFrame({"panel": self.name, "member": list(self.spellings), "feature": self.spellings.values()})
        return table.assign(found=table["feature"].notna())


def _match_panel(name: str, members: object, places: dict[str, int]) -> NamedPanel:
    """From names, or names with weights. Case, spacing and duplicates do not matter."""
    if isinstance(members, pd.Series) and members.dtype.kind in "iuf":
        members = members.to_dict()
    given = members if isinstance(members, Mapping) else dict.fromkeys(as_list(members))

    def spelled(member: object) -> str:
        by_position = isinstance(member, int | np.integer) and str(member) not in places
        return f"x{member}" if by_position and f"x{member}" in places else str(member)

    weights = {
        spelled(member): np.nan if pd.isna(weight) else float(weight or 0)
        for member, weight in given.items()
        if not pd.isna(member) and str(member).strip()
    }
    found = match_names(weights, places)
    by_feature: dict[str, float] = {}
    for member, feature in found.items():
        if not np.array_equal(by_feature.setdefault(feature, weights[member]), weights[member], equal_nan=True):
            raise InputError(f"The panel gives {feature!r} two different weights.")
    unweighted = [feature for feature, weight in by_feature.items() if not np.isfinite(weight)]
    if 0 < len(unweighted) < len(by_feature):
        raise InputError(f"The panel gives no weight for {examples(unweighted)}.")
    # By name, so that the order of typing or of the columns changes nothing.
    ordered = np.array(list(by_feature), dtype=object)[natural_order(list(by_feature))].tolist()
    return NamedPanel(
        name,
        np.array([places[feature] for feature in ordered], dtype=np.intp),
        None if unweighted or not ordered else np.array([by_feature[feature] for feature in ordered], dtype=float),
        {member: found.get(member) for member in weights},
    )


@dataclass(frozen=True)
class PanelFinder:
    """Matches lists of features to the data's names, and keeps the record of what it could not find."""

    features: list[str]
    left_out: list[LeftOut] = field(default_factory=list)

    def panels(self, given: object, what: str) -> list[NamedPanel]:
        """From None, one panel, a mapping of names to panels, or a file of them."""
        if given is None:
            return []
        named = read_panels(given, known=self.features) if isinstance(given, Path) else given
        matched, left_out = _match_panels(named, self.features, what)
        self.left_out.extend(left_out)
        return matched

    def columns(self, given: object, what: str) -> Ints | None:
        matched = self.panels(given, what)
        return np.unique(np.concatenate([panel.columns for panel in matched])) if matched else None


def _match_panels(panels: object, features: list[str], what: str) -> tuple[list[NamedPanel], list[LeftOut]]:
    """Of several panels, those under half found are left out."""
    several = isinstance(panels, Mapping) and any(np.iterable(members) for members in panels.values())
    named = panels if several and isinstance(panels, Mapping) else {what: panels}
    if len(named) > MOST_PANELS:
        raise InputError(f"There are {len(named):,} panels, and the limit for one run is {MOST_PANELS:,}.")
    places = {feature: column for column, feature in enumerate(features)}
    matched = [_match_panel(str(name), members, places) for name, members in named.items()]
    usable = [panel for panel in matched if panel.is_usable]
    if not matched[0].spellings and not usable:
        raise InputError(f"The {what} is empty. Name its features.")
    if not usable:
        first = matched[0]
        raise InputError(
            f"Only {len(first.columns)} of the {len(first.columns) + len(first.absent)} members of "
            f"{repr(first.name) if several else 'the ' + what} are among the features; missing are "
            f"{examples(first.absent)}. The data's own names look like {examples(features)}. Use the same kind of "
            "name, or give a feature map."
        )
    unusable = tuple(panel.name for panel in matched if not panel.is_usable)
    absent = tuple(dict.fromkeys(member for panel in usable for member in panel.absent))
    left_out = [
        LeftOut("panels", f"under half of the {what}'s members are in the data", len(unusable), unusable),
        LeftOut("panel members", f"in the {what} but not in the data", len(absent), absent),
    ]
    return usable, [entry for entry in left_out if entry.count]
