import gzip

import numpy as np
import pandas as pd
import pytest

from pairmark.errors import InputError
from pairmark.io import describe_study, files, read_study

FEATURES = "sample,A,B\ns1,1.5,2\ns2,2.5,3\ns3,3.5,4\n"


def test_samples_are_joined_by_id_in_any_column(write):
    samples = write("age,code,group\n30,S3,Case\n10,s1, case\n70,s9,None\n", "samples.csv")
    study = read_study(write(FEATURES), samples)
    assert study.samples.to_dict("index") == {
        "s1": {"age": 10, "group": "Case"},
        "s3": {"age": 30, "group": "Case"},
    }
    assert study.features.to_numpy().tolist() == [[1.5, 2], [3.5, 4]]
    assert [each.names for each in study.left_out] == [("s2",), ("s9",)]
    assert "s2" not in str(study.notes) + str([each.reason for each in study.left_out])


def test_row_numbers_are_neither_ids_nor_features(write):
    samples = write(",code,age\n0,s3,30\n1,s2,20\n2,s9,90\n", "samples.csv")
    study = read_study(write(",code,A\n0,s1,1.5\n1,s2,2.5\n2,s3,3.5\n"), samples)
    assert study.samples["age"].to_dict() == {"s2": 20, "s3": 30}
    assert list(study.features) == ["A"]


def test_numeric_ids_keep_their_zeros_and_match_excel(write, tmp_path):
    features = write("A,sample\n1.5,007\n2.5,12\n")
    pd.DataFrame({"x": [1, 2], "who": [12.0, "007"]}).to_excel(tmp_path / "s.xlsx", index=False)
    assert read_study(features, tmp_path / "s.xlsx").samples["x"].to_dict() == {"007": 2, "12": 1}


@pytest.mark.parametrize(
    "text",
    [
        "id,Age,group,er,batch,A\ns1,40,None,+,1,1.5\ns2,50,drug,-,2,2.5\n",
        "id,s1,s2\nAge,40,50\ngroup,None,drug\ner,+,-\nbatch,1,2\nA,1.5,2.5\n",
    ],
)
def test_clinical_columns_leave_the_features(write, text):
    study = read_study(write(text), clinical=["age", "GROUP", "er"], exclude=["Batch"])
    assert study.features.to_dict("list") == {"A": [1.5, 2.5]}
    assert study.samples.to_dict("list") == {"Age": [40, 50], "group": ["None", "drug"], "er": ["+", "-"]}


def test_the_samples_file_wins_a_name_in_both(write):
    study = read_study(write(FEATURES), write("id,b\ns1,7\ns2,8\ns3,9\n", "s.csv"), clinical=["B"])
    assert (list(study.features), study.samples.to_dict("list")) == (["A"], {"b": [7, 8, 9]})


@pytest.mark.parametrize("text", ["id,A,B\nnew,1.5,2\n", "id,new\nA,1.5\nB,2\n"])
def test_one_sample(write, text):
    study = read_study(write(text), known_features=["A", "B"])
    assert study.features.to_dict("index") == {"new": {"A": 1.5, "B": 2}}


def test_annotation_and_totals_are_not_samples(write):
    study = read_study(write("gene,entrez,about,s1,s2\nA,11,x,1,2\nB,12,y,3,4\nTotal,,,4,6\n"))
    assert study.features.to_dict("index") == {"s1": {"A": 1, "B": 3}, "s2": {"A": 2, "B": 4}}


def test_a_frame_without_ids_keeps_every_column():
    study = read_study(pd.DataFrame({"A": [1, 2], "B": [-np.inf, 4.5], "y": [True, False]}), clinical=["y"])
    assert study.features.to_dict("list") == {"A": [1, 2], "B": [-np.inf, 4.5]}
    assert list(study.samples["y"]) == ["True", "False"]


def test_utf8_is_not_taken_for_cp1252(write):
    assert read_study(write("sample,A\ns1,\u22121.25\ns2,2\n")).features["A"].tolist() == [-1.25, 2]


def test_ties_are_kept_between_clean_and_untidy_columns(write):
    rows = [f"s{i},{v!r},{v!r}\n" for i, v in enumerate(np.random.default_rng(0).random(200).tolist())]
    values = read_study(write("sample,A,B\n" + "".join(rows) + "last,1,ND\n")).features.iloc[:-1]
    assert (values["A"] == values["B"]).all()


def test_feature_map_averages_probes(write):
    features = write("probe,s1,s2\np1,1,ND\np2,3,\np3,5,6\np4,7,8\np5,1,1\n")
    mapping = write("probe,gene\np1,A\np2,A\np3,B\np4,---\np5,C /// D\n", "map.csv")
    study = read_study(features, feature_map=mapping)
    assert study.features.to_dict("list") == {"A": [2, -np.inf], "B": [5, 6]}
    assert [each.names for each in study.left_out] == [("p4",), ("p5",)]


def test_map_to_averages_repeated_names_and_dates_are_noted(write):
    study = read_study(write("gene,s1\nA,1\nA,2\n2-Sep,5\n"), map_to="gene")
    assert study.features.to_dict("list") == {"A": [1.5], "2-Sep": [5]}
    assert any("Excel" in note for note in study.notes)


def test_sheets(tmp_path):
    path = tmp_path / "study.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"id": ["a", "b"], "age": [1, 2]}).to_excel(book, sheet_name="People", index=False)
        pd.DataFrame({"id": ["b", "a"], "X": [3, 4]}).to_excel(book, sheet_name="Data", index=False)
    with pytest.raises(InputError, match="--sheet"):
        read_study(path)
    assert read_study(path, sheet="data", samples_sheet="1").samples["age"].to_dict() == {"b": 2, "a": 1}


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        ("sample,A\n", {}, "no rows"),
        (bytes(range(256)), {}, "not text"),
        (gzip.compress(FEATURES.encode(), mtime=0)[:-12], {}, "cut off"),
        (b"PK\x03\x04 and no more", {}, "Excel"),
        (b"PAR1 and no more", {}, "Parquet"),
        (b"\x89HDF and no more", {}, "h5ad"),
        (FEATURES + "s4,1", {}, "row 5.*2 cells"),
        (FEATURES + "s4,1,2,3\n", {}, "row 5.*4 cells"),
        (FEATURES + "s,1,2\n" * 80 + "s4,1,2,3\n", {}, "row 85.*4 cells"),
        (FEATURES + 's4,"1,2\n', {}, "never closed"),
        (FEATURES + "s4,1..5,2\n", {}, r"features.csv, row 5 \('s4'\), column 'A': '1..5'"),
        (FEATURES + "s4,1,-inf\n", {}, "row 5.*'B'"),
        (FEATURES + "s4,1,4O\n", {"clinical": ["b"]}, "row 5.*'B'"),
        ("gene,s1,s2\nA,1,2\nB,x,3\nC,4,5\n", {}, "row 3.*'s1'"),
        ("sample,A,B\ns1,1,oops\n", {"known_features": ["A", "B"]}, "oops"),
        ('sample,A,B,C\ns1,1.5,2.5,"3,5"\ns2,1.25,2.25,"3,25"\n', {}, "'3,5'"),
        ('sample,A\ns1,"1,234"\ns2,12\n', {}, "--decimal"),
        ("sample;A;B\ns1;1.234;5\ns2;12;6\n", {}, "--decimal"),
        (FEATURES + "s1,1,2\n", {}, "repeats the sample ids 's1'"),
        ("sample,A,A\ns1,1,2\n", {}, "duplicate feature names: 'A'"),
        ("id,a,b\nc,1,2\nd,3,4\n", {}, "--orientation"),
        ("sample,gene,value\ns1,A,1\ns1,A,2\n", {}, "second value"),
        (FEATURES, {"clinical": ["Bb"]}, "features.csv. Did you mean 'B'"),
        (FEATURES, {"exclude": ["zz"]}, "--exclude"),
        (FEATURES, {"id_column": "zz"}, "--id-column"),
        (FEATURES, {"samples": pd.DataFrame({"id": ["x1", "x2", "s1"]})}, "half.*'s2'.*'x1'"),
    ],
    ids=lambda value: repr(value)[-30:] if isinstance(value, str | bytes) else "",
)
def test_refusals(write, content, options, message):
    with pytest.raises(InputError, match=message):
        read_study(write(content), **options)


def test_missing_file_and_folder(tmp_path):
    with pytest.raises(InputError, match="no file"):
        read_study(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="folder"):
        read_study(tmp_path)


@pytest.mark.parametrize("limit", ["MAX_TEXT_BYTES", "MAX_CELLS"])
def test_limits_apply_to_the_expanded_file(write, monkeypatch, limit):
    monkeypatch.setattr(files, limit, 2_000)
    with pytest.raises(InputError, match="limit"):
        read_study(write(gzip.compress(b"sample,A\n" + b"s,1\n" * 9_000)))


def test_description(write):
    study = read_study(write("sample,g,A,B\ns1,x,0,0\ns2,x,,3\ns3,y,ND,4\n"))
    lines = dict(describe_study(study))
    assert lines["Missing values"] == lines["Non-detects"] == "1 (16.7%)"
    assert lines["Tied values"].startswith("40.0%")
    assert lines["Candidate outcomes"] == "g (x: 2, y: 1)"
