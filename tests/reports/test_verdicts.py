"""Verdicts and negatives, from the choice of gases to the stored file and the exports."""

import csv
import pickle
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import plumelab
from plumelab.campaigns.batch_summary import BatchRow, summarised, summary_table
from plumelab.methods.penalised import lasso
from plumelab.reports.exports.geojson import feature_collection
from plumelab.reports.tables import TABLES, write_csv
from plumelab_app.cli.main import main
from tests.reports.made_up import (
    FLAT,
    MAYBE,
    ODD_NAMES,
    POOR,
    UNKNOWN,
    blank,
    judged,
    whole_account,
)


def as_csv(table, path):
    write_csv(table, path, overwrite=True)
    return read_csv(path)


def read_csv(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_the_file_keeps_verdicts_and_gives_only_earned_limits(tmp_path):
    result = judged(each=1)
    result.bands = replace(result.bands, line_shape="sinc")
    result.detection_limits |= {"ammonia": 3.0}
    result.save(tmp_path / "judged.h5")
    blank().save(tmp_path / "blank.h5")
    again = plumelab.load_result(tmp_path / "judged.h5")
    for name in ("plumes", "rejected", "detection_limits", "withheld_limits", "not_searched"):
        assert getattr(again, name) == getattr(result, name)
    assert again.bands.line_shape == "sinc" and not again.from_version_1
    assert plumelab.load_result(tmp_path / "blank.h5").bands.line_shape is None
    for name, limits in (("judged", [np.nan] * 3 + [12, np.nan]), ("blank", [np.nan] * 3)):
        with h5py.File(tmp_path / f"{name}.h5") as file:
            assert file.attrs["version"] >= 2
            assert_array_equal(file["detection_limit"], limits, strict=True)


def test_a_library_remembers_what_was_not_chosen():
    starter = plumelab.load_library("starter")
    one = pickle.loads(pickle.dumps(starter.select(["SF6", "DMMP"]).select(["SF6"])))
    assert sorted(one.unchosen) == sorted(set(starter.names) - {"SF6"})
    assert set(one.unchosen) - set(one.merged(starter.select(["TEP"])).unchosen) == {"TEP"}


def test_a_run_lists_every_gas_that_it_did_not_search_for(two_plumes, monkeypatch):
    cube, library, _ = two_plumes
    run = lasso.run
    monkeypatch.setattr(lasso, "run", lambda it: replace(run(it), not_searched={"SF6": "dropped"}))
    result = plumelab.identify(cube, library, chemicals=["Ammonia", "SF6"], method="lasso")
    others = set(plumelab.load_library("starter").names) - {"Ammonia", "SF6"}
    assert result.not_searched == dict.fromkeys(others, "not chosen") | {"SF6": "dropped"}


def test_a_gas_that_the_bands_cannot_see_was_not_searched_for(two_plumes):
    cube, library, _ = two_plumes
    unseen = replace(library["SF6"], wavenumber=library["SF6"].wavenumber + 3000)
    both = plumelab.Library.from_signatures([library["Ammonia"], unseen])
    assert list(plumelab.identify(cube, both, method="lasso").not_searched) == ["SF6"]


@pytest.mark.parametrize("command", ["identify", "batch"])
def test_commands_say_which_gases_were_not_chosen(two_plumes_on_disk, tmp_path, capsys, command):
    arguments = [command, *two_plumes_on_disk[:-2], "--method", "lasso"]
    out = tmp_path / ("out.h5" if command == "identify" else "out")
    assert not main([*arguments, "--out", str(out)])
    said = capsys.readouterr().out
    assert "library gases were not searched for" in said and "outside the library" in said
    if command == "batch":
        said = read_csv(out / "summary.csv")[0]["Not searched for"]
    assert "Ethylene" in said and ": not chosen" in said


def test_a_batch_row_is_whole_and_stays_text(tmp_path):
    result = judged()
    result.not_searched = {ODD_NAMES[0]: "no bands"} | result.not_searched
    rows = [
        BatchRow(Path("a.hdr"), "done", None, summarised(result)),
        BatchRow(Path("b"), "failed"),
    ]
    done, failed = as_csv(summary_table(rows), tmp_path / "summary.csv")
    assert [words for words in whole_account(result) if words not in " ".join(done.values())] == []
    assert POOR in done["Verdicts"] and MAYBE in done["Not ruled out"]
    assert done["Not searched for"].startswith("'=cmd") and "above 31" in done["Not detected"]
    assert failed["Not detected"] == ""


def test_exports_carry_verdicts_and_leave_out_what_is_not_gas(tmp_path):
    result, path = judged(each=1), tmp_path / "table.csv"
    expected = [("poor fit", POOR), ("unidentified", UNKNOWN)]
    features = [each["properties"] for each in feature_collection(result)["features"]]
    assert [(each["verdict"], each["reason"]) for each in features] == expected
    plumes = as_csv(TABLES["plumes"].build(result), path)
    assert [(row["Verdict"], row["Reason"]) for row in plumes] == expected
    assert {row["Verdict"] for row in as_csv(TABLES["amounts"].build(result), path)} == {"poor fit"}
    assert len(TABLES["rejected"].build(result).rows) == 15
    assert TABLES["limits"].build(result).rows[1:] == [
        ("ethylene", "found", None, ""),
        ("flat", "not ruled out", None, FLAT),
        ("maybe 00", "not ruled out", None, MAYBE),
        ("unchosen 00", "not searched for", None, "not chosen"),
        ("clear 00", "not detected", 12, ""),
    ]
