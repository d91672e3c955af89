import csv
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plumelab.core.errors import PlumelabError
from plumelab.model.layers import Layers
from plumelab.reports.catalogue import make
from plumelab.reports.table_layout import laid_out
from plumelab.reports.tables import TABLES, Table, scores, write_csv
from tests.reports.made_up import blank, unconverged, with_plumes


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_the_confusion_table_lists_only_mixtures_that_occur():
    result = with_plumes()
    table = TABLES["confusion"].build(result)
    assert table.columns[1:] == ("no gas", "methanol", "ammonia + ethylene")
    assert table.rows == [("no gas", 2155, 25, 20), ("ammonia + ethylene", 0, 0, 200)]
    assert set(table.highlighted) == {(0, 1), (1, 3)}
    assert result.score.pixels(3 - 1, 0).sum() == table.rows[0][3]


def test_a_shortened_confusion_table_keeps_every_pixel_and_the_right_calls():
    result = with_plumes([f"gas {place}" for place in range(10)])
    speckle = np.random.default_rng(0).random((40, 60, 10)) < 0.2
    table = scores.confusion_table(replace(result, present=Layers.from_dense(speckle)), most=8)
    assert len(table.rows) == 9 and table.rows[-1][0].endswith("rarer mixtures")
    assert sum(sum(row[1:]) for row in table.rows) == 2400
    assert len(table.highlighted) == 3


def test_tallies_count_each_run_and_the_truth():
    tables = scores.tally_tables(with_plumes(), unconverged())
    by_number = tables["number"]
    assert by_number.columns == ("Region", "Run", "0", "1", "2")
    assert [row[1:] for row in by_number.rows if "ethylene" in row[0]] == [
        ("Auto", 20, 0, 200),
        ("SBIMS", 20, 200, 0),
        ("Truth", 0, 0, 220),
    ]
    assert ("ammonia only", 0, 200, 0) in [row[1:] for row in tables["class"].rows]


def test_runs_on_different_cubes_are_not_tallied_together():
    assert scores.tally_tables(with_plumes(), unconverged(cube_files=())) == {}


def test_similarity_agrees_with_numpy():
    result = blank()
    for first, second, correlation, *_ in TABLES["similarity"].build(result).rows:
        pair = [result.chemicals.index(first), result.chemicals.index(second)]
        assert correlation == pytest.approx(np.corrcoef(result.signatures[:, pair].T)[0, 1])


def test_an_unidentified_plume_has_no_gas_or_amount():
    result = with_plumes()
    assert TABLES["plumes"].build(result).rows[1][:4] == (2, "unidentified", "unidentified", None)
    assert [row[:4] for row in TABLES["amounts"].build(result).rows] == [
        (1, "ammonia", 1.0, 140),
        (1, "ethylene", 0.98, 60),
    ]


def test_a_table_that_does_not_apply_names_those_that_do():
    with pytest.raises(PlumelabError, match=r"no 'confusion'.*similarity"):
        make(TABLES, "confusion", [blank()])
    with pytest.raises(PlumelabError, match="one result"):
        make(TABLES, "plumes", [blank(), blank()])


def test_csv_keeps_numbers_exact_and_formulas_text(tmp_path):
    rows = [("=1+1", -0.1234567890123, None), (" @x", np.float32(2.5), np.nan), ('a,"b"', 7, True)]
    write_csv(Table("", ("-name", "ppm·m", "+x"), rows), tmp_path / "t.csv")
    assert read_csv(tmp_path / "t.csv") == [
        ["'-name", "ppm·m", "'+x"],
        ["'=1+1", "-0.1234567890123", ""],
        ["' @x", "2.5", ""],
        ['a,"b"', "7", "true"],
    ]
    with pytest.raises(PlumelabError, match="already exists"):
        write_csv(Table("", (), ()), tmp_path / "t.csv")


@given(st.text(st.characters()))
def test_any_name_stays_one_harmless_cell(tmp_path_factory, name):
    path = tmp_path_factory.getbasetemp() / "any-name.csv"
    write_csv(Table("", ("a", "b"), [(name, 1)]), path, overwrite=True)
    _, (cell, after) = read_csv(path)
    assert after == "1" and not cell.lstrip().startswith(("=", "+", "-", "@"))


def test_a_wide_table_is_cut_into_parts_that_keep_the_key():
    columns = ["Gas", *(f"column{place}" for place in range(40))]
    parts = laid_out(Table("", columns, [("SF6", *range(40))]))["parts"]
    rows = [[cell["text"] for cell in part["rows"][0]["cells"]] for part in parts]
    assert len(rows) > 1 and all(row[0] == "SF6" for row in rows)
    assert [text for row in rows for text in row[1:]] == [str(place) for place in range(40)]


def test_a_long_narrow_table_is_set_in_two_halves_side_by_side():
    (part,) = laid_out(Table("", ("Gas", "Limit"), [(f"g{n}", n) for n in range(31)]))["parts"]
    rows = [[cell["text"] for cell in row["cells"]] for row in part["rows"]]
    assert part["columns"] == [["Gas"], ["Limit"], [""], ["Gas"], ["Limit"]] and len(rows) == 16
    assert rows[0] == ["g0", "0", "", "g16", "16"] and rows[-1] == ["g15", "15", "", "", ""]
