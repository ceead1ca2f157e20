import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import oracle
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

import pairmark as pm
from pairmark.analyses.sweep import pieces
from pairmark.analyses.sweep.folder import FolderStore
from pairmark.evaluation.random_panels import random_panel
from pairmark.measures.resampling import Resamples
from validation import studies
from validation.splits import sweep_partition

pytestmark = pytest.mark.usefixtures("blank_figures")
DESIGN = {"covariates": ["sex"], "sizes": [3, 10], "draws": 4, "bootstraps": 20}


@pytest.fixture(scope="module")
def biobank():
    simulated = pm.datasets.simulate_biobank(1500, 30, 10, at_risk_varies=True)
    return simulated.X.drop(columns=[name for name in simulated.demographics if name != "sex"]), simulated.outcomes


def assert_same(result, expected):
    for name in ("summary", "draws"):
        pd.testing.assert_frame_equal(getattr(result, name), getattr(expected, name), check_exact=True)


@pytest.mark.parametrize("holdout", [0.3, None])
def test_every_number_equals_a_naive_loop_over_outcomes(biobank, holdout):
    X, outcomes = biobank
    outcomes = outcomes.iloc[:, [outcomes.iloc[:, 1:9].sum().argmax() + 1, 0, 9]]
    result = pm.sweep(X, outcomes, holdout=holdout, folds=2, **DESIGN)
    partition = sweep_partition(outcomes, 2, holdout)
    counts = Resamples(partition.parts, None, 20, 0).counts(0)[:, :21]
    values, known = X.iloc[:, :30].to_numpy(), (X[["sex"]] == "male").to_numpy(float)

    def lanes(y, columns):
        by_fold = []
        for fold in range(partition.tested):
            train, test = (rows[~np.isnan(y[rows])] for rows in partition.rows(fold))
            scores = oracle.ridge_scores(
                values[train][:, columns], values[test][:, columns], known[train], known[test], y[train]
            )
            cases, controls = y[test] == 1, y[test] == 0
            wins = (1 + np.sign(scores.round(12)[cases, None] - scores.round(12)[controls])) / 2
            weights = counts[test][cases].astype(float), counts[test][controls].astype(float)
            totals = weights[0].sum(axis=0) * weights[1].sum(axis=0)
            by_fold.append(np.einsum("ib,ij,jb->b", weights[0], wins, weights[1]) / np.where(totals, totals, np.nan))
            assert by_fold[-1][0] == pytest.approx(roc_auc_score(y[test], scores.round(12)))
        return pd.DataFrame(by_fold).mean().to_numpy()

    for row in result.summary.itertuples():
        y = outcomes[row.outcome].to_numpy(float)
        everything = lanes(y, np.arange(30))
        drawn = np.array([lanes(y, random_panel(np.arange(30), row.size, 0, draw)) for draw in range(4)])
        differences, cases = drawn.mean(axis=0) - everything, row.test_cases
        variance = np.nanvar(differences[1:], ddof=1) * (1 if holdout else 2) + drawn[:, 0].var(ddof=1) / 4
        interval = stats.t.interval(0.95, cases - 1, differences[0], np.sqrt(variance * cases / (cases - 1)))
        expected = [
            np.nansum(y),
            drawn[:, 0].mean(),
            everything[0],
            lanes(y, np.arange(0))[0],
            differences[0],
            *interval,
        ]
        assert np.allclose(
            [row.cases, row.auroc, row.auroc_all, row.auroc_covariates, row.difference, row.low, row.high], expected
        )
        assert np.allclose(result.draws.query("outcome == @row.outcome and size == @row.size")["auroc"], drawn[:, 0])


def test_sharing_a_covariance_moves_no_auroc_by_0_005():
    errors = studies.sharing_error(20_000, 120, 30, checked=8)
    assert errors["Largest share excluded"] > 0.02
    assert 0 < errors["Largest error"] < 0.005


def test_threads_shards_and_a_subgroup_option_give_the_same_result(biobank, tmp_path):
    X, outcomes = biobank
    expected = pm.sweep(X, outcomes, n_jobs=1, **DESIGN)
    assert_same(pm.sweep(X, outcomes, n_jobs=2, **DESIGN), expected)
    men = X["sex"] == "male"
    filled = outcomes.assign(outcome_10=outcomes["outcome_10"].where(men, 0))
    assert_same(pm.sweep(X, filled, subgroups={"outcome_10": men}, **DESIGN), expected)
    assert pm.sweep(X, outcomes, out=tmp_path, shard="3/3", **DESIGN) is None
    assert pm.sweep(X, outcomes, out=tmp_path, shard=(1, 3), **DESIGN) is None
    with pytest.raises(pm.InputError, match=r"missing shard 2/3\."):
        pm.load_sweep(tmp_path)
    assert_same(pm.sweep(X, outcomes, out=tmp_path, shard="2/3", **DESIGN), expected)
    assert_same(pm.load_sweep(tmp_path), expected)
    assert np.allclose(pd.read_csv(tmp_path / "summary.csv")["auroc"], expected.summary["auroc"])


@pytest.mark.parametrize("learner", ["logistic", "boosting", "ktsp"])
def test_other_learners_leave_out_those_not_at_risk(learner):
    random = np.random.default_rng(0)
    X, y = pd.DataFrame(random.normal(size=(600, 4))).add_prefix("f"), np.arange(600) % 2
    at_risk = np.arange(600) < 250
    X["f0"] += 3 * np.where(at_risk, y - 0.5, 2)
    outcomes = pd.DataFrame({"some": np.where(at_risk, y, np.nan), "noise": random.permutation(y)})
    result = pm.sweep(X, outcomes, learner=learner, sizes=[2], draws=2, holdout=0.3).summary.set_index("outcome")
    assert result["auroc_all"]["some"] > 0.8 > 0.62 > result["auroc_all"]["noise"]
    assert result["at_risk"].tolist() == [250, 600]


def test_skipped_outcomes_have_reasons_and_a_dry_run_writes_nothing(biobank, tmp_path):
    X, outcomes = biobank
    outcomes = outcomes.assign(none=0, few=(np.arange(1500) < 3), everyone=1)
    forecast = pm.sweep(X, outcomes, out=tmp_path / "out", dry_run=True, **DESIGN)
    assert forecast.outcomes["skipped"].str[:13].tolist()[-4:] == ["", "no cases", "too few cases", "too few contr"]
    assert forecast.fits == 10 * 5 * (2 * 4 + 2)
    assert not (tmp_path / "out").exists()


def test_named_panels_draw_more_only_while_the_p_value_is_small(biobank):
    X, _ = biobank
    y = (X["protein_1"].fillna(0) + X["protein_2"].fillna(0) + np.random.default_rng(0).normal(size=1500) > 1).astype(
        int
    )
    panels = {"real": ["protein_1", "protein_2"], "idle": ["protein_8", "protein_9"]}
    outcomes = pd.DataFrame({"real": y, "idle": y.sample(frac=1, random_state=0).to_numpy()})
    found = pm.sweep(X, outcomes, panels=panels, panel_draws=299, holdout=0.3, **DESIGN).panels.set_index("outcome")
    assert found.loc["real", ["draws", "p_value"]].tolist() == [299, 1 / 300]
    assert found["draws"]["idle"] < 100
    assert found["p_value"]["idle"] == 10 / found["draws"]["idle"]


def test_other_inputs_or_settings_in_the_same_folder_are_refused(biobank, tmp_path):
    X, outcomes = biobank
    pm.sweep(X, outcomes, out=tmp_path, holdout=0.3, **DESIGN)
    with pytest.raises(pm.InputError, match="'draws'"):
        pm.sweep(X, outcomes, out=tmp_path, holdout=0.3, **DESIGN | {"draws": 5})
    with pytest.raises(pm.InputError, match="'feature values'"):
        pm.sweep(X.assign(protein_3=X["protein_3"] + 1e-9), outcomes, out=tmp_path, holdout=0.3, **DESIGN)
    manifest = tmp_path / "sweep.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 3}))
    with pytest.raises(pm.InputError, match="Upgrade pairmark"):
        pm.load_sweep(tmp_path)


def test_a_full_disk_keeps_finished_pieces_and_only_the_rest_is_run_again(biobank, tmp_path, monkeypatch):
    X, outcomes = biobank
    syncs, ran, run = iter(range(10**6)), [], pieces.Job.run

    def fill_up(descriptor):
        if next(syncs) > 10:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fill_up)
        with pytest.raises(OSError, match="No space left"):
            pm.sweep(X, outcomes, out=tmp_path, n_jobs=1, **DESIGN)
    kept = sorted((tmp_path / "pieces").iterdir())
    assert [path.suffix for path in kept] == [".npz"] * 10
    kept[0].write_bytes(kept[0].read_bytes()[:100])
    monkeypatch.setattr(pieces.Job, "run", lambda job, piece: ran.append(piece) or run(job, piece))
    resumed = pm.sweep(X, outcomes, out=tmp_path, **DESIGN)
    assert len(ran) == len(list((tmp_path / "pieces").iterdir())) - 9
    assert_same(resumed, pm.sweep(X, outcomes, **DESIGN))


def test_a_run_killed_midway_resumes_to_the_same_result(biobank, tmp_path):
    X, outcomes = biobank
    design = DESIGN | {"draws": 40}
    pd.to_pickle((X, outcomes, design), tmp_path / "inputs")
    script = (
        "import pandas, pairmark; X, y, design = pandas.read_pickle('inputs'); pairmark.sweep(X, y, out='out', "
        "**design)"
    )
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path) as child:
        while child.poll() is None and len(list(tmp_path.glob("out/pieces/*.npz"))) < 10:
            time.sleep(0.005)
        child.kill()
    assert child.returncode == -signal.SIGKILL
    with pytest.raises(pm.InputError, match="pieces are missing"):
        pm.load_sweep(tmp_path / "out")
    assert_same(pm.sweep(X, outcomes, out=tmp_path / "out", **design), pm.sweep(X, outcomes, **design))


@pytest.mark.filterwarnings("ignore")
def test_a_dask_cluster_that_loses_a_worker_gives_the_same_result(biobank):
    from distributed import Client, LocalCluster

    X, outcomes = biobank
    design = DESIGN | {"panels": {"outcome_1": ["protein_1"]}}
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        victims = list(client.run(os.getpid).values())

        def kill_one(step, done, total):
            if done == 20 and len(victims) == 2:
                os.kill(victims.pop(), signal.SIGKILL)

        result = pm.sweep(X, outcomes, scheduler=cluster.scheduler_address, progress=kill_one, **design)
        assert len(victims) == 1
        expected = pm.sweep(X, outcomes, **design)
        assert_same(result, expected)
        assert result.panels.equals(expected.panels)
        assert_same(pm.sweep(X, outcomes, scheduler=client, **design), expected)


@pytest.mark.filterwarnings("ignore")
def test_a_lost_scheduler_gives_one_message_and_the_sweep_resumes(biobank, tmp_path):
    import dask
    from distributed import LocalCluster

    options = {"n_workers": 1, "processes": False, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    impatient = dask.config.set({"distributed.comm.timeouts.connect": "5s"})
    with impatient, LocalCluster(protocol="tcp://", threads_per_worker=1, **options) as cluster:

        def stop(step, done, total):
            if done == 2:
                cluster.sync(cluster.scheduler.close)

        design = DESIGN | {"out": tmp_path, "report": False}
        with pytest.raises(pm.InputError, match="scheduler has stopped"):
            pm.sweep(*biobank, scheduler=cluster.scheduler_address, progress=stop, **design)
    assert len(list(tmp_path.glob("pieces/*.npz"))) >= 2
    assert_same(pm.sweep(*biobank, **design), pm.sweep(*biobank, **DESIGN))


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_sweep_folder_still_opens_whole(tmp_path, version):
    stored = shutil.copytree(Path(__file__).parents[1] / "stored" / f"sweep_{version}", tmp_path / "sweep")
    result = pm.load_sweep(stored)
    for name in ("summary", "draws", "panels"):
        expected = pd.read_csv(stored / f"{name}.csv")
        pd.testing.assert_frame_equal(getattr(result, name)[expected.columns], expected, check_dtype=False)


def test_a_sweep_of_format_1_is_not_resumed_with_another_method(biobank, tmp_path):
    stored = shutil.copytree(Path(__file__).parents[1] / "stored" / "sweep_1", tmp_path / "sweep")
    with pytest.raises(pm.InputError, match="cannot be mixed"):
        pm.sweep(*biobank, out=stored, report=False, **DESIGN)


def test_pieces_left_by_another_run_are_never_used(biobank, tmp_path):
    X, outcomes = biobank
    design = DESIGN | {"panels": {"outcome_1": ["protein_1", "protein_2"]}, "panel_draws": 19}
    pm.sweep(X, outcomes, out=tmp_path, **design)
    shutil.rmtree(tmp_path / "figures")
    for path in tmp_path.glob("*.*"):
        path.unlink()
    other = X.assign(protein_1=X["protein_1"].to_numpy()[::-1])
    found, expected = pm.sweep(other, outcomes, out=tmp_path, **design), pm.sweep(other, outcomes, **design)
    assert_same(found, expected)
    pd.testing.assert_frame_equal(found.panels, expected.panels)


def test_no_flipped_bit_in_a_piece_is_a_crash_or_another_number(biobank, tmp_path):
    pm.sweep(biobank[0], biobank[1].iloc[:, :1], out=tmp_path, **DESIGN | {"draws": 1, "bootstraps": 2})
    store = FolderStore(tmp_path)
    piece = store.manifest.pieces[0]
    (path,), expected = tmp_path.glob(f"pieces/*{piece.name}.npz"), store.get(piece).points
    whole = np.frombuffer(path.read_bytes(), np.uint8)
    for bit in range(0, 8 * len(whole), 3):
        path.write_bytes((whole ^ (np.arange(len(whole)) == bit // 8) * np.uint8(1 << bit % 8)).tobytes())
        assert not store.has(piece) or np.array_equal(store.get(piece).points, expected)
