"""A real cohort: cerebrospinal fluid proteins in early dementia. See dementia_csf/README.md for its credit."""

from pathlib import Path

from pairmark.io import Study, read_study

CREDIT = (
    "Data: Craig-Schapiro et al. (2011), PLoS ONE 6(4): e18850, by way of the R package modeldata (MIT licence), "
    "which gives the proteins on transformed scales. Its age was turned back into years."
)


def dementia_files() -> tuple[Path, Path]:
    """The paths of the features file and the samples file.

    Returns
    -------
    features, samples : Path
        Inside the installed package, so copy them before you edit them.

    Examples
    --------
    >>> import pairmark as pm
    >>> [path.name for path in pm.datasets.dementia_files()]
    ['proteins.csv.gz', 'clinical.csv']
    """
    folder = Path(__file__).parent / "dementia_csf"
    return folder / "proteins.csv.gz", folder / "clinical.csv"


def load_dementia() -> Study:
    """333 people and 127 proteins, with `diagnosis`, `age`, `sex` and `apoe`.

    Returns
    -------
    Study
        Cerebrospinal fluid proteins, from Craig-Schapiro et al. (2011).

    Examples
    --------
    >>> import pairmark as pm
    >>> pm.datasets.load_dementia().features.shape
    (333, 127)
    """
    return read_study(*dementia_files())
