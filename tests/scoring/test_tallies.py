from dataclasses import replace

import msgspec
import numpy as np
import pytest

import plumelab
from plumelab.model.layers import Layers
from plumelab.model.truth import Truth
from plumelab.results.result import ChemicalSource
from plumelab.scoring.tallies import tallies


@pytest.fixture(scope="module")
def real(two_plumes):
    cube, library, truth = two_plumes
    return plumelab.identify(cube, library, method="bims", truth=truth)


def layers(pixels, names):
    return Layers.from_dense(np.array([[[name in pixel for name in names] for pixel in pixels]]))


def test_a_counted_example(real):
    called = ["", "", "C", "AB", "AB", "ABC", "A", "BC", "C", ""]
    true = ["", "", ""] + ["ab"] * 7
    truth = Truth(("b", "a"), layers(true, "ba"), np.array([[0] * 3 + [1] * 7]))
    source = ChemicalSource("", False, True, None)
    run = replace(
        real,
        chemicals=tuple("ABC"),
        provenance=msgspec.structs.replace(real.provenance, chemicals=dict.fromkeys("ABC", source)),
        present=layers(called, "ABC"),
        analysed=np.ones((1, 10), bool),
        truth=truth,
    )
    tables = {(table.region, table.kind): table for table in tallies({"run": run})}

    def row(region, kind, name="run"):
        table = tables[region, kind]
        return list(zip(table.columns, table.rows[name], strict=True))

    plume = "True plume 1 (A + B)"
    assert row("No gas", "number") == [("0", 2), ("1", 1)]
    assert row("No gas", "chemical", "Truth") == [("None", 3), ("C", 0)]
    assert row(plume, "number") == [("0", 1), ("1", 2), ("2", 3), ("3", 1)]
    assert row(plume, "chemical") == [("None", 1), ("A", 4), ("B", 4), ("C", 3)]
    assert row(plume, "class") == [
        ("None", 1),
        ("A only", 1),
        ("B + others", 1),
        ("A + B only", 2),
        ("A + B + others", 1),
        ("Others only", 1),
    ]
    assert row(plume, "extra") == [("C", 1)]


def test_runs_are_compared_on_the_pixels_they_share(two_plumes, real):
    cube, library, truth = two_plumes
    region = truth.plume_id == 2
    part = plumelab.identify(cube, library.select(["SF6"]), method="lasso", region=region)
    by_number = [table for table in tallies({"a": real, "b": part}) if table.kind == "number"]
    assert len(by_number) == 1
    assert [sum(row) for row in by_number[0].rows.values()] == [region.sum()] * 3


def test_without_a_truth_the_found_plumes_are_tallied(real):
    tables = tallies({"run": replace(real, truth=None)})
    regions = list(dict.fromkeys(table.region for table in tables))
    assert regions[:3] == ["Outside the found plumes", "Found plume 1", "Found plume 2"]
    counted = sum(sum(table.rows["run"]) for table in tables if table.kind == "number")
    assert counted == real.analysed.sum()
