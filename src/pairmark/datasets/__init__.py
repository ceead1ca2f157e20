"""The example cohort, and simulators with a known truth."""

from pairmark.datasets.biobank import Biobank, simulate_biobank
from pairmark.datasets.confounded import DATA_KINDS, simulate_confounded
from pairmark.datasets.dementia import dementia_files, load_dementia
from pairmark.datasets.kidney import KIDNEY_COVARIATES, simulate_kidney_cohort
from pairmark.datasets.two_pairs import simulate_two_pairs

__all__ = [
    "DATA_KINDS",
    "KIDNEY_COVARIATES",
    "Biobank",
    "dementia_files",
    "load_dementia",
    "simulate_biobank",
    "simulate_confounded",
    "simulate_kidney_cohort",
    "simulate_two_pairs",
]
