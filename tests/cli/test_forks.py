"""Forks run in processes of their own, as the test runner has threads."""

import subprocess
import sys

import pytest

import pairmark as pm

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")

SCRIPT = """
import os
from pairmark.forks import map_in_forks

parent = os.getpid()

def task(item):
    if item == 4 and os.getpid() != parent:
        os._exit(1)
    return 12 // (item + 1), os.getpid() == parent

print(map_in_forks(task, range(6), 3))
try:
    map_in_forks(task, [0, -1], 2)
except ZeroDivisionError:
    print("raised here")
"""


def test_forks_answer_in_order_and_what_one_fails_at_is_done_here():
    ended = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=True)
    answers = [(12, True), (6, True), (4, False), (3, True), (2, True), (2, False)]
    assert (ended.stdout, ended.stderr) == (f"{answers}\nraised here\n", "")


def test_figures_are_the_same_however_many_processes_draw_them(tmp_path):
    X, y = pm.datasets.simulate_confounded("gaussian", 60, 20, planted=1.0)
    X.assign(y=y).to_csv(tmp_path / "study.csv", index_label="sample_id")
    line = [sys.executable, "-m", "pairmark", "inspect", tmp_path / "study.csv", "--outcome", "y"]
    for jobs in ("1", "3"):
        subprocess.run([*line, "--out", tmp_path / jobs, "--jobs", jobs], capture_output=True, check=True)
    alone, forked = ({path.name: path.read_bytes() for path in tmp_path.glob(f"{jobs}/figures/*")} for jobs in "13")
    assert len(alone) >= 4
    assert alone == forked
