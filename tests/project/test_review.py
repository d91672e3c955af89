"""An analyst's edits: what they measure, what they keep, and what they do to the limits."""

import dataclasses

import h5py
import numpy as np
import pytest
from msgspec.structs import replace

import plumelab
from plumelab import Leak, Plume, PlumelabError, Region, Review
from plumelab.reports.summary import headline
from plumelab_app.cli.main import main

GASES, KELVIN, RATE = ["Ammonia", "SF6", "DMMP", "Methanol"], 283.0, 150.0


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("review")
    leak = Leak(rates={"Ammonia": RATE}, wind=3, pixel_size=2)
    shape = {"shape": "wind", "profile": "gaussian", "centre": (20, 45), "size": (25, 70)}
    plumes = [
        Plume(**shape, leak=leak, temperature=KELVIN),
        Plume(centre=(56, 80), size=(12, 14), chemicals={"SF6": 4}, temperature=KELVIN),
    ]
    cube, _ = plumelab.embed(plumelab.simulate_scene(72, 120, 64, seed=11), "starter", plumes)
    plumelab.write_cube(folder / "cube.hdr", cube)
    return folder


def run(folder, **settings):
    settings = {"chemicals": GASES, "wind": 3, "pixel_size": 2} | settings
    return plumelab.identify(folder / "cube.hdr", "starter", **settings)


@pytest.fixture(scope="module")
def result(folder):
    result = run(folder)
    result.save(folder / "result.h5")
    return result


@pytest.fixture(scope="module")
def ids(result):
    found = {plume.gases: plume.id for plume in result.plumes}
    return found["Ammonia",], found["SF6",]


def plume(review, number):
    """Also checks that the maps agree with the list."""
    result = review.result
    for each in result.plumes:
        mask = result.plume_id == each.id
        assert mask.sum() == each.area
        assert {result.chemicals[gas] for gas, on in result.present.planes() if on[mask].any()} == {
            *each.gases
        }
        for gas, amount in each.amounts.items():
            assert result.column_density[gas][mask].mean() == pytest.approx(amount.mean, rel=1e-3)
    assert not result.present.largest()[result.plume_id == 0].any()
    return next(each for each in result.plumes if each.id == number)


def test_a_typed_temperature_gives_the_true_rate_and_is_saved(result, ids, tmp_path):
    review = Review(result)
    review.set_temperature(ids[0], KELVIN + 6)
    warm = plume(review, ids[0]).emission.gases["Ammonia"].rate.value
    review.set_temperature(ids[0], KELVIN)
    with pytest.raises(PlumelabError, match="absorbs"):
        review.set_temperature(ids[0], 400)
    review.name(ids[0], " Stack\n<b>4</b>")
    found = plume(review, ids[0])
    assert found.emission.gases["Ammonia"].rate.value == pytest.approx(RATE, rel=0.15)
    assert warm > 1.2 * RATE
    assert (found.name, found.changes) == ("Stack <b>4</b>", ("temperature set to 283 K",))
    assert review.result.negatives() == result.negatives()
    review.result.save(tmp_path / "reviewed.h5")
    again = Review(tmp_path / "reviewed.h5")
    assert (again.result.plumes, again.result.edits) == (review.result.plumes, review.result.edits)
    again.reset()
    assert again.result.plumes == result.plumes
    assert np.array_equal(again.result.column_density, result.column_density)


def test_rejecting_every_plume_is_no_all_clear(result, ids, tmp_path):
    review = Review(result)
    review.reject(1)
    review.result.save(tmp_path / "one.h5")
    with h5py.File(tmp_path / "one.h5") as file:
        assert np.isnan(file["plumes/flow"][0]).all() and file["plumes/flow"][1].max() > 0
    review.reject(2)
    assert not review.result.alarms().any() and result.alarms().any()
    assert headline(review.result).startswith("No all-clear")
    limits, withheld = review.result.negatives()
    assert limits == result.negatives().limits and {*withheld} == {"Ammonia", "SF6"}
    with pytest.raises(PlumelabError, match="was rejected"):
        review.confirm(1)
    assert review.promote(len(result.rejected)) == 1
    assert plume(review, 1).amounts == result.plumes[0].amounts
    review.undo()
    assert not review.result.plumes


def test_a_look_alike_stays_in_doubt_when_its_plume_is_rejected(result, ids):
    alike = {"SF6": ("DMMP",)}
    plumes = tuple(replace(each, alternatives=alike) for each in result.plumes if each.id == ids[1])
    review = Review(dataclasses.replace(result, plumes=plumes))
    review.reject(ids[1])
    assert "DMMP" in result.negatives().limits and "DMMP" in review.result.negatives().withheld


def test_a_wrong_gas_is_a_poor_fit_that_withdraws_the_limits(result, ids):
    review = Review(result)
    review.set_gases(ids[1], "dmmp")
    found = plume(review, ids[1])
    assert (found.gases, found.verdict) == (("DMMP",), "poor fit")
    assert found.mixtures[0].probability < 0.01
    assert {*review.result.negatives().withheld} == {"SF6", "Methanol"}
    review.set_gases(ids[1], [])
    assert plume(review, ids[1]).verdict == "unidentified" and not review.result.rate_limits()
    review.set_gases(ids[1], None)
    assert plume(review, ids[1]).gases == ("SF6",)
    assert review.result.negatives() == result.negatives()
    with pytest.raises(PlumelabError, match="not chosen"):
        review.set_gases(ids[1], "ethylene")


def test_split_merge_redraw_and_add(result, ids):
    review, leak = Review(result), ids[0]
    whole = plume(review, leak)
    piece = review.split(leak, Region(centre=(20, 80), size=(40, 60)))
    assert piece == 3 and plume(review, piece).area + plume(review, leak).area == whole.area
    review.merge(piece, leak)
    merged = plume(review, leak)
    assert merged.amounts["Ammonia"].mean == pytest.approx(whole.amounts["Ammonia"].mean, rel=0.1)
    review.redraw(ids[1], Region(centre=(56, 77), size=(8, 6)))
    assert plume(review, ids[1]).area == 48
    assert review.add(Region(centre=(60, 15), size=(6, 6))) == 4  # 3 stood for another plume
    assert plume(review, 4).verdict == "unidentified" and not review.result.negatives().limits
    review.confirm(4)
    review.redraw(4, Region(centre=(56, 85), size=(8, 4)))
    assert (plume(review, 4).gases, plume(review, 4).status) == (("SF6",), "unreviewed")
    before = review.result
    with pytest.raises(PlumelabError, match="not all of it"):
        review.split(leak, Region(centre=(36, 60), size=(72, 120)))
    assert review.result is before


def test_a_placed_source_turns_the_heading(result, ids):
    review = Review(result)
    assert np.allclose(plume(review, ids[0]).source, (20, 10), atol=3)
    review.set_source(ids[0], (20, 85))
    assert plume(review, ids[0]).heading == pytest.approx(270, abs=3)
    review.set_source(ids[0], (20, 85), 90)
    assert "upwind" in plume(review, ids[0]).emission.notes[0]
    with pytest.raises(PlumelabError, match="too far"):
        review.set_source(ids[0], (np.nan, 3))


def test_edits_carry_over_only_to_the_same_plume_of_the_same_cube(folder, result, ids):
    first = Review(result)
    first.set_temperature(ids[0], KELVIN)
    first.reject(ids[1])
    same = Review(run(folder, chemicals=GASES[::-1]))
    assert same.carry_over(first.result) == []
    assert [(each.gases, each.temperature) for each in same.result.plumes] == [
        (("Ammonia",), KELVIN)
    ]
    # With another gas it is another finding, on which nobody has passed judgement.
    other = Review(result)
    other.set_gases(ids[1], "DMMP")
    assert [edit.status for edit in other.carry_over(first.result)] == ["rejected"]
    assert len(other.result.plumes) == 2 and "unmade" in other.result.notes[0]
    elsewhere = plumelab.simulate_scene(72, 120, 64, seed=12)
    with pytest.raises(PlumelabError, match="another cube"):
        there = plumelab.identify(elsewhere, "starter", chemicals=GASES)
        Review(there, elsewhere).carry_over(first.result)
    with pytest.raises(PlumelabError, match="not made from"):
        Review(result, elsewhere).set_temperature(1, KELVIN)


def test_another_methods_plumes_are_edited_alike(folder):
    review = Review(run(folder, method="bims"))
    leak = next(each for each in review.result.plumes if each.gases == ("Ammonia",))
    review.set_temperature(leak.id, KELVIN)
    [found] = [each for each in review.result.plumes if each.id == leak.id]
    assert found.emission.gases["Ammonia"].rate.value == pytest.approx(RATE, rel=0.2)
    mask = review.result.plume_id == leak.id
    review.reject(leak.id)
    assert not review.result.alarms()[mask].any()
    assert "Ammonia" not in review.result.negatives().limits


def test_the_command(folder, result, ids, tmp_path, capsys):
    start = ["review", str(folder / "result.h5"), "--out", str(tmp_path / "out.h5")]
    leak, other = map(str, ids)
    edits = ["--reject", other, "--temperature", leak, "283", "--name", leak, "Tank 4"]
    assert main([*start, *edits, "--wind", "6"]) == 0
    [found] = plumelab.load_result(tmp_path / "out.h5").plumes
    assert found.emission.gases["Ammonia"].rate.value == pytest.approx(2 * RATE, rel=0.15)
    assert "Tank 4" in capsys.readouterr().out
    assert main([*start, "--overwrite", "--confirm", "9"]) == 1
    assert "result.h5, --confirm 9: There is no plume 9" in capsys.readouterr().err
