import csv
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import plumelab
from plumelab.model.findings import Findings
from plumelab.sequences import views
from plumelab.sequences.frame_search import _allow_for_steady_gas
from plumelab.sequences.motion import Motion
from plumelab.sequences.numbering import Numbering
from plumelab.sequences.summary import tracking_summary
from plumelab_app.cli.main import main
from tests.sequences import made_up
from tests.sequences.made_up import FRAMES, ONSET, STEADY, STEP


@pytest.fixture(scope="module")
def frames():
    return made_up.cubes()


@pytest.fixture(scope="module")
def tracked(frames, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sequence")
    words = ["track", *map(str, made_up.write(folder, frames)), "--library", "starter"]
    words += [word for name in made_up.library().names for word in ("--chemical", name)]
    words += ["--out", str(folder / "out"), "--interval", "2", "--pixel-size", "1.5"]
    assert main([*words, "--report", str(folder / "out" / "report.html")]) == 0
    assert main(words) == 1, "results are not replaced unasked"
    return plumelab.load_tracking(folder / "out")


def test_a_leak_has_one_number_an_onset_and_a_speed(tracked):
    steady, puffs = tracked.tracks
    assert (puffs.gases, puffs.onset, len(puffs.sightings)) == (("Ammonia",), ONSET, FRAMES - ONSET)
    assert puffs.speed == pytest.approx(STEP * 1.5 / 2, rel=0.15)
    assert puffs.heading == pytest.approx(90, abs=25)
    last = tracked.result(FRAMES - 1)
    assert last.plume_id[16, 10 + STEP * (FRAMES - 1)] == puffs.id
    assert last.plumes[1].emission.wind == puffs.speed
    rate = tracked.rates(puffs, puffs.sightings[-1])["Ammonia"]
    assert rate.value == pytest.approx(last.plumes[1].emission.gases["Ammonia"].rate.value)
    assert steady.speed is None, "shake is not motion"


def test_a_leak_that_is_in_every_frame_is_found_in_every_frame(tracked):
    steady = tracked.tracks[0]
    assert (steady.gases, steady.onset, len(steady.sightings)) == (("SF6",), 0, FRAMES)
    assert tracked.result(0).plume_id[STEADY] == steady.id
    assert "there from the start" in tracking_summary(tracked)


def test_exports(tracked, tmp_path):
    with Path(tracked.folder, "tracks.csv").open(encoding="utf-8-sig") as file:
        times = [row["Time (s)"] for row in csv.DictReader(file) if "Ammonia" in row["Gas"]]
    assert times == ["6.0", "8.0", "10.0", "12.0"]
    with Path(tracked.folder, "report.html").open(encoding="utf-8") as file:
        assert "from frame 3 (6 s)" in file.read()
    with Image.open(plumelab.export_tracking(tracked, tmp_path / "film.gif")) as film:
        assert film.n_frames == FRAMES


def test_a_stop_keeps_the_frames_done_and_says_what_is_left(frames):
    monitor = plumelab.Monitor()

    def stop(_index, _result):
        monitor.stop_requested = True

    holed = frames[1].read().copy()
    holed[5:9, 50:60] = np.nan
    some = [frames[0], plumelab.Cube.from_array(holed, frames[0].bands.wavelength), frames[2]]
    tracking = plumelab.track(some, made_up.library(), on_frame=stop, monitor=monitor)
    assert "1 plume in 1 frame. Not analysed: the last 2 frames" in tracking_summary(tracking)


def test_cubes_that_are_no_sequence_are_refused(frames):
    first, wavelength = frames[0], frames[0].bands.wavelength
    for values, centres, cause in (
        (first.read()[:30], wavelength, "it is 30 × 80"),
        (first.read(), wavelength + 0.1, "its wavelengths differ"),
        (plumelab.simulate_scene(58, 80, 48, seed=9).read(), wavelength, "the same view"),
    ):
        with pytest.raises(plumelab.PlumelabError, match=f"Frame 1 .*{cause}"):
            plumelab.track([first, plumelab.Cube.from_array(values, centres)], made_up.library())


def test_copies_of_one_frame_are_refused(frames):
    with pytest.raises(plumelab.PlumelabError, match="copies of one another"):
        plumelab.track([frames[0]] * 3, made_up.library())


def test_a_newer_record_is_refused(tmp_path):
    record = {"format": "plumelab-sequence", "version": 2, "frames": []}
    (tmp_path / "sequence.json").write_text(json.dumps(record))
    with pytest.raises(plumelab.PlumelabError, match="newer"):
        plumelab.load_tracking(tmp_path)


def test_a_limit_also_holds_for_gas_that_never_changes():
    frame = Findings(None, detection_limits={"a": 1.0, "b": 1.0, "c": 5.0})
    _allow_for_steady_gas(frame, Findings(None, detection_limits={"a": 3.0, "c": 2.0}))
    assert (frame.detection_limits, list(frame.withheld_limits)) == ({"a": 3.0, "c": 5.0}, ["b"])


def test_neighbouring_leaks_of_other_gases_keep_their_own_numbers():
    def square(col):
        mask = np.zeros((20, 90), bool)
        mask[5:10, col : col + 5] = True
        return mask

    numbering = Numbering()
    seen = [(5, {0}), (12, {1}), (70, {0}), (9, {0}), (13, set())]
    assert [numbering.number(square(c), frozenset(g)) for c, g in seen] == [1, 2, 3, 1, 2]


def test_flicker_has_no_speed():
    motion, rng = Motion(), np.random.default_rng(0)
    for frame in range(8):
        motion.add(frame, np.pad(rng.random((10, 30)), 10))
    assert motion.step is None


def test_a_difference_shows_change_and_not_shake_or_drift():
    image = ndimage.gaussian_filter(np.random.default_rng(0).normal(9, 5, (60, 80)), 1.5)
    later = 1.02 * ndimage.shift(image, (2.3, -0.4), mode="nearest")
    later[30:34, 40:44] += 1
    change = views.difference(later, image)
    assert change[30:34, 40:44].mean() == pytest.approx(1, abs=0.03)
    assert np.abs(change[6:25, 3:-3]).max() < 0.06
    assert np.abs(views.average(later, [image]) - later)[6:25, 3:-3].max() < 0.03
