"""What later frames take over from earlier ones, and what they must still see afresh."""

import numpy as np
import pytest
from msgspec.structs import replace

import plumelab
from plumelab.sequences import frame_search
from plumelab.sequences.clear import clear_frames
from tests.sequences import made_up
from tests.sequences.made_up import NOISE

GASES = made_up.library()
GROUND = plumelab.simulate_scene(60, 80, 48, seed=4)


def puff(centre=(20, 20), size=(10, 12), **amounts):
    chemicals = {GASES[gas].name: amount for gas, amount in amounts.items()}
    return plumelab.Plume(centre=centre, size=size, chemicals=chemicals)


def cubes(plumes, noises=None):
    rng, made = np.random.default_rng(1), []
    for each, noise in zip(plumes, noises or [NOISE] * len(plumes), strict=True):
        values = plumelab.embed(GROUND, GASES, each)[0].read() + rng.normal(0, noise, GROUND.shape)
        made.append(plumelab.Cube.from_array(values, GROUND.bands.wavelength))
    return made


def tracked(frames):
    results = {}
    tracking = plumelab.track(frames, GASES, on_frame=results.__setitem__)
    return tracking, list(results.values())


def gases(results):
    return [sorted(gas for plume in each.plumes for gas in plume.gases) for each in results]


def test_a_known_leak_keeps_a_gas_that_a_faint_frame_alone_would_not_name():
    plumes = [[]] * 13
    plumes[6] = [puff(ammonia=100, SF6=0.3)]  # of 13 frames, the one that nothing is learned from
    assert gases(tracked(cubes(plumes))[1]) == [[]] * 6 + [["Ammonia"]] + [[]] * 6
    plumes[9] = [puff(ammonia=1000, SF6=3)]
    assert gases(tracked(cubes(plumes))[1])[5:8] == [[], ["Ammonia", "SF6"], []]


def test_a_leak_whose_gases_change_is_named_afresh_and_keeps_its_number():
    mixtures = [{"ammonia": 400}] * 2 + [{"ammonia": 400, "SF6": 3}] * 2 + [{"SF6": 12}] * 2
    tracking, results = tracked(cubes([[]] * 3 + [[puff(**each)] for each in mixtures]))
    assert gases(results) == [[]] * 3 + [sorted(GASES[g].name for g in each) for each in mixtures]
    assert len(tracking.tracks) == 1


def test_touching_leaks_keep_their_own_gases_and_sides():
    pair = [puff((46, 14), (15, 15), ammonia=2500), puff((46, 29), (15, 15), SF6=40)]
    pair = [replace(each, temperature=285) for each in pair]
    tracking, results = tracked(cubes([[]] * 3 + [pair] * 3))
    assert sorted(each.gases for each in tracking.tracks) == [("Ammonia",), ("SF6",)]
    for result in results[3:]:
        assert [plume.area for plume in result.plumes] == pytest.approx([225, 225], rel=0.2)


def test_a_scene_and_the_same_with_a_plume_embedded_are_tracked_though_they_share_their_noise():
    ground, library, plumes = plumelab.example("demo")
    frames = [ground, plumelab.embed(ground, library, plumes)[0]]
    tracks = plumelab.track(frames, plumelab.load_library("starter")).tracks
    assert {each.onset for each in tracks} == {1}
    assert {each.gases for each in tracks} >= {("Ammonia",), ("SF6",)}


def test_the_frames_before_a_leak_rule_its_gas_out():
    results = tracked(cubes([[]] * 4 + [[puff(ammonia=400)]] * 2))[1]
    assert ["Ammonia" in each.negatives().limits for each in results] == [True] * 4 + [False] * 2


def test_a_leak_is_followed_in_frames_that_are_not_radiance():
    frames = [37 * each.read() for each in cubes([[]] * 3 + [[puff(ammonia=400)]] * 2)]
    reading = {"wavelengths": GROUND.bands.wavelength, "radiance_unit": "none"}
    (leak,) = plumelab.track(frames, GASES, **reading).tracks
    assert (leak.gases, leak.onset, len(leak.sightings)) == (("Ammonia",), 3, 2)


def test_a_gas_outside_the_library_is_noticed_in_a_known_leak():
    results, library = {}, GASES.select(["ammonia", "DMMP"])
    plumes = [[]] * 3 + [[puff(ammonia=400)]] * 10
    plumes[6] = [puff(ammonia=400, SF6=12)]
    plumelab.track(cubes(plumes), library, on_frame=results.__setitem__)
    verdicts = [[plume.verdict for plume in results[frame].plumes] for frame in (5, 6, 7)]
    assert verdicts == [["named"], ["unidentified"], ["named"]]
    assert not results[6].negatives().limits


def test_a_puff_is_found_in_a_frame_that_nothing_was_learned_from():
    plumes = [[puff(ammonia=400)] if frame > 3 else [] for frame in range(13)]
    plumes[6] = [*plumes[6], puff((22, 38), SF6=12), puff((48, 60), ammonia=400)]
    found = gases(tracked(cubes(plumes))[1])
    assert found[5:8] == [["Ammonia"], ["Ammonia", "Ammonia", "SF6"], ["Ammonia"]]


def test_gas_that_fills_a_later_frame_is_no_all_clear():
    everywhere = [puff((30, 40), (60, 80), SF6=6)]
    results = tracked(cubes([[], [], [], everywhere, []]))[1]
    assert "most in the bands of SF6" in results[3].negatives().withheld["SF6"]


def test_the_background_is_learned_again_only_when_it_no_longer_fits(monkeypatch):
    prepared, prepare = [], frame_search.prepare
    monkeypatch.setattr(frame_search, "prepare", lambda each: prepared.append(0) or prepare(each))
    frames, counts, results = cubes([[]] * 6, [NOISE] * 4 + [3 * NOISE] * 2), [], []
    plumelab.track(
        frames, GASES, on_frame=lambda _, r: (counts.append(len(prepared)), results.append(r))
    )
    assert counts == [1, 1, 1, 1, 2, 2]
    assert not any(gases(results))
    assert results[4].detection_limits["SF6"] > 1.5 * results[3].detection_limits["SF6"]


def test_what_only_the_mean_shows_is_not_ruled_out():
    tracking, results = tracked(cubes([[puff(SF6=5)]] * 12, [10 * NOISE] * 12))
    assert not tracking.tracks
    assert any("may be SF6 about row" in each for each in tracking.cautions)
    assert not any("SF6" in each.negatives().limits for each in results)


def test_a_leak_that_only_the_frames_together_show_is_not_passed_over():
    tracking = tracked(cubes([[]] * 6 + [[puff(ammonia=22)]] * 6))[0]
    assert "together show Ammonia about row" in tracking.cautions[0]


def test_a_faint_leak_in_most_frames_is_not_taken_for_the_ground():
    """Beside a sky of far greater contrast, and with ground that hides it in any one frame."""
    rng, signature = np.random.default_rng(0), np.exp(-((np.arange(20) - 8.0) ** 2) / 4)
    ground = 10 + np.multiply.outer(rng.normal(0, 0.3, (40, 40)), signature)
    ground[:15] -= 6
    cells = ground + rng.normal(0, 0.01, (12, *ground.shape))
    cells[4:, 25:31, 10:20] -= 0.012 * signature
    clear = clear_frames(cells.astype(np.float32), signature[:, None], np.full(20, 9.0))
    assert clear[:4, 28, 15].all()
    assert not clear[4:, 28, 15].any()
