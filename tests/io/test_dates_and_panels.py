import datetime

import pandas as pd
import pytest

from pairmark.errors import InputError
from pairmark.io import parse_dates, read_panels, read_sample_table

KNOWN = ["IL6", "TNF", "1,6-anhydroglucose", "Siloxane, hexamethyl-"]


def test_outcomes_take_the_known_spelling_of_ids(write):
    table = read_sample_table(write("E11,code,I21\n0,P1,\n1,p2,1\n"), ids=["p1", "p2"])
    assert table.fillna(-1).to_dict("index") == {"p1": {"E11": 0, "I21": -1}, "p2": {"E11": 1, "I21": 1}}
    with pytest.raises(InputError, match=r"row 4.*'E11'"):
        read_sample_table(write("eid,E11\n1,0\n2,1\n3,l\n"))


@pytest.mark.parametrize(
    "cell",
    ["2020-03-14", "14/03/2020", "3/14/20", "14.3.2020", "14-Mar-2020", "March 14th, 2020", 20200314.0,
     datetime.date(2020, 3, 14), pd.Timestamp("2020-03-14")],
)  # fmt: skip
def test_spellings_of_a_date(cell):
    dates = parse_dates(pd.DataFrame({"a": [cell, None]}))["a"]
    assert dates[0] == pd.Timestamp("2020-03-14")
    assert dates[1] is pd.NaT


@pytest.mark.parametrize(
    "cell",
    ["2020", "2020-03", "March 2020", "14 March", "14/03", "10:30", "2020-03 01:00", "14/03 20:00", "2020-W11",
     43904, 43904.5, 200314, 10000101, "14/03/202", "14/03/2", "99/03/14", "2020-14-03", "30/02/2020", "14/03/2020-21"],
)  # fmt: skip
@pytest.mark.parametrize("day_first", [None, True, False])
def test_incomplete_dates_and_numbers_are_refused(cell, day_first):
    with pytest.raises(InputError, match="not a date"):
        parse_dates(pd.DataFrame({"a": [cell]}), day_first)


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("2020-03-04T23:30:00-05:00", "2020-03-04 23:30"),
        ("4 Mar 2020 23:30 UTC", "2020-03-04 23:30"),
        ("2020/03/04", "2020-03-04"),
        ("04/03/69", "1969-03-04"),
        ("04/03/68", "2068-03-04"),
    ],
)
def test_zones_centuries_and_a_leading_year(cell, expected):
    assert parse_dates(pd.DataFrame({"a": [cell]}), day_first=True).iat[0, 0] == pd.Timestamp(expected)


def test_a_date_in_the_other_order_is_not_swapped():
    with pytest.raises(InputError, match="in this order"):
        parse_dates(pd.DataFrame({"a": ["14/03/2020", "15/03/2020", "03/16/2020"]}))


def test_date_order_is_settled_across_columns():
    table = pd.DataFrame({"a": ["01/02/2020 1:30 PM"], "b": ["12/25/2020"], "c": ["soon"]})
    assert parse_dates(table[["a", "b"]]).iat[0, 0] == pd.Timestamp("2020-01-02 13:30")
    assert parse_dates(table[["a"]], day_first=True).iat[0, 0] == pd.Timestamp("2020-02-01 13:30")
    with pytest.raises(InputError, match="--date-order"):
        parse_dates(table[["a"]])
    with pytest.raises(InputError, match="'c' has 'soon'"):
        parse_dates(table)


@pytest.mark.parametrize(
    "text",
    [
        "NOPE\nIL6\n1,6-anhydroglucose\nSiloxane, hexamethyl-\nIL6\n",
        "My panel\n\nGene\nNOPE\nIL6\n1,6-anhydroglucose\nSiloxane, hexamethyl-",
        "NOPE, IL6, 1,6-anhydroglucose, Siloxane, hexamethyl-",
        "NOPE;IL6\n1,6-anhydroglucose;Siloxane, hexamethyl-\n",
        "n\tname\n1\tNOPE\n2\tIL6\n3\t1,6-anhydroglucose\n4\tSiloxane, hexamethyl-\n",
        "NOPE\t0.5\nIL6\t1.5\n1,6-anhydroglucose\t2\nSiloxane, hexamethyl-\t3\n",
    ],
)
def test_lists(write, text):
    panel = read_panels(write(text, "mine.txt"), known=KNOWN)["mine"]
    assert list(panel.items()) == [(name, None) for name in ["NOPE", "IL6", *KNOWN[2:]]]


def test_gmt(write):
    panels = read_panels(write("one\tabout\tA\tB\t\ntwo\t\tC\n", "sets.gmt"))
    assert panels == {"one": {"A": None, "B": None}, "two": {"C": None}}


def test_weights(tmp_path):
    path = tmp_path / "score.xlsx"
    pd.DataFrame({"probe": ["p", "q"], "gene": ["IL6", "X"], "beta": [0.5, -2]}).to_excel(path, index=False)
    assert read_panels(path, weight_column="Beta", known=KNOWN) == {"score": {"IL6": 0.5, "X": -2}}
    assert read_panels(path, column="probe") == {"score": {"p": None, "q": None}}
    with pytest.raises(InputError, match="--panel-column"):
        read_panels(path)
