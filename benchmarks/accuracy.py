"""Held-out balanced accuracy beside switchBox's defaults, on the same folds of each real binary cohort."""

import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score

import pairmark as pm
from benchmarks.harness import cohort_folder, peer
from validation.splits import partitions

REPEATS = 10
COHORTS = {
    "bader_ad_csf": ("primary biochemical AD classification", ["biochemical AD"], None),
    "breast_expo": ("er", [1], None),
    "breast_nki": ("er", [1], None),
    "breast_vdx": ("er", [1], None),
    "craigschapiro_ad_csf": ("Class", ["Impaired"], None),
    "gisby_covid_olink_serum": ("Case_Control", ["POSITIVE"], None),
    "mtbls1_t2d_urine": ("group", ["diabetes mellitus"], None),
    "overmyer_covid_rnaseq": ("ICU_1", [1], None),
    "wang_esrd_faecal": ("Study.Group", ["ESRD"], None),
    "yachida_crc_faecal": ("Study.Group", ["Stage_I_II", "Stage_III_IV"], ["Healthy"]),
}


def accuracy() -> None:
    print("\n| Cohort | pairmark | switchBox | Difference |\n" + "| --- " * 4 + "|")
    scores = []
    for name, (column, cases, controls) in COHORTS.items():
        folder = cohort_folder(name)
        study = pm.read_study(folder / "features.csv.gz", folder / "samples.csv")
        labels = study.samples[column]
        known = labels.notna() if controls is None else labels.isin(cases + controls)
        X, y = study.features[known], labels[known].isin(cases).to_numpy(int)
        people = pd.factorize(study.samples["Individual_ID"])[0] if "Individual_ID" in study.samples else None
        result = pm.compare(X, y, models=["ktsp"], repeats=REPEATS, groups=people)
        parts = np.array([each.parts for each in partitions(y, REPEATS, subjects=people)])
        # switchBox does not take missing values, so it gets each feature's median.
        calls = peer("switchBox_folds", X.fillna(X.median()).dropna(axis=1), y, parts=parts)[1]
        theirs = np.mean(
            [
                balanced_accuracy_score(y[own == part], called[own == part])
                for own, called in zip(parts, calls)
                for part in range(5)
            ]
        )
        scores.append((result.estimate("ktsp", "none", "balanced_accuracy").estimate, theirs))
        print(f"| `{name}` | {scores[-1][0]:.3f} | {theirs:.3f} | {scores[-1][0] - theirs:+.3f} |", flush=True)
    ours, theirs = np.mean(scores, axis=0)
    print(f"| Mean | {ours:.3f} | {theirs:.3f} | {ours - theirs:+.3f} |")
