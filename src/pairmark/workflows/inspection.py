"""Reading a study as a request describes it. Kept apart so that `inspect` need not import the analyses."""

import os
from collections.abc import Iterable

from pairmark.io import Study, describe_study, read_panels, read_study
from pairmark.specs.option import fields_of
from pairmark.specs.requests import ReadingSpec


def read(reading: ReadingSpec, clinical: Iterable[object] = (), known: Iterable[str] = ()) -> Study:
    options = {field.name: getattr(reading, field.name) for field in fields_of(ReadingSpec)}
    if len(reading.exclude) == 1 and os.path.isfile(reading.exclude[0]):
        options["exclude"] = [name for names in read_panels(reading.exclude[0]).values() for name in names]
    return read_study(**options, clinical=map(str, clinical), known_features=known)


def describe(reading: ReadingSpec) -> list[tuple[str, str]]:
    return describe_study(read(reading))
