"""Finding the user's panels among the features."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NoReturn

import numpy as np
import pandas as pd

from pairmark.arrays import Floats, Ints
from pairmark.errors import InputError
from pairmark.io import read_panels
from pairmark.names import aliases, examples, fold, match_names, natural_order
from pairmark.omissions import LeftOut
from pairmark.specs.option import as_list

MOST_PANELS = 5000


class PanelNotFoundError(InputError):
    """Too little of a panel is among the features."""

    def __init__(self, message: str, absent: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.absent = set(map(fold, absent))

    def explained_by(self, left_out: Iterable[LeftOut]) -> PanelNotFoundError:
        """With the reasons why members that the data had were left out."""
        message, unexplained = str(self), set(self.absent)
        for entry in left_out:
            lost = [name for name in entry.names if self.absent.intersection([fold(name), *aliases(name)])]
            if lost and entry.what in ("features", "columns"):
                message += f" The data had {examples(lost)}, left out for this reason: {entry.reason}."
                unexplained.difference_update(map(fold, lost))
        return PanelNotFoundError(message, unexplained)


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
    def share_found(self) -> float:
        return 1 - len(self.absent) / len(self.spellings) if self.spellings else 0.0

    def member_table(self) -> pd.DataFrame:
        table = pd.DataFrame({"panel": self.name, "member": list(self.spellings), "feature": self.spellings.values()})
        return table.assign(found=table["feature"].notna())


def _match_panel(name: str, members: object, places: dict[str, int], by_alias: dict[str, str]) -> NamedPanel:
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
    found |= {member: by_alias[fold(member)] for member in weights if member not in found and fold(member) in by_alias}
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
    min_found: float = 0.5
    dropped: Iterable[LeftOut] = ()
    """What was left out of the features already."""
    left_out: list[LeftOut] = field(default_factory=list)

    @cached_property
    def _by_alias(self) -> dict[str, str]:
        """A protein that is in several groups goes to the one that it leads, or is nearest to leading."""
        ranked = [(place, name, alias) for name in self.features for place, alias in enumerate(aliases(name))]
        return {alias: name for _, name, alias in sorted(ranked, reverse=True)}

    def panels(self, given: object, what: str) -> list[NamedPanel]:
        """From None, one panel, a mapping of names to panels, or a file of them."""
        if given is None:
            return []
        named = read_panels(given, known=self.features) if isinstance(given, Path) else given
        several = isinstance(named, Mapping) and any(np.iterable(members) for members in named.values())
        named = named if several and isinstance(named, Mapping) else {what: named}
        if len(named) > MOST_PANELS:
            raise InputError(f"There are {len(named):,} panels, and the limit for one run is {MOST_PANELS:,}.")
        places = {feature: column for column, feature in enumerate(self.features)}
        matched = [_match_panel(str(name), members, places, self._by_alias) for name, members in named.items()]
        usable = {p.name: p for p in matched if len(p.columns) and p.share_found >= self.min_found - 1e-9}
        if not usable:
            self._refuse(max(matched, key=lambda panel: panel.share_found), what, several)
        unusable = tuple(panel.name for panel in matched if panel.name not in usable)
        absent = tuple(dict.fromkeys(member for panel in usable.values() for member in panel.absent))
        share = "half" if self.min_found == 0.5 else f"{self.min_found:.0%}"
        left_out = [
            LeftOut("panels", f"under {share} of the {what}'s members are in the data", len(unusable), unusable),
            LeftOut("panel members", f"in the {what} but not in the data", len(absent), absent),
        ]
        self.left_out.extend(entry for entry in left_out if entry.count)
        return list(usable.values())

    def _refuse(self, panel: NamedPanel, what: str, is_one_of_several: bool) -> NoReturn:
        if not panel.spellings:
            raise InputError(f"The {what} is empty. Name its features.")
        found = len(panel.spellings) - len(panel.absent)
        remedy = f"The data's own names look like {examples(self.features)}; for another kind, give a feature map."
        if found:
            remedy += f" To go on with what was found, give --min-found {np.floor(100 * panel.share_found) / 100:g}."
        message = (
            f"Only {found} of the {len(panel.spellings)} members of "
            f"{repr(panel.name) if is_one_of_several else 'the ' + what} are among the features; missing are "
            f"{examples(panel.absent)}. {remedy}"
        )
        raise PanelNotFoundError(message, panel.absent).explained_by(self.dropped)

    def columns(self, given: object, what: str) -> Ints | None:
        matched = self.panels(given, what)
        return np.unique(np.concatenate([panel.columns for panel in matched])) if matched else None
