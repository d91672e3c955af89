import numpy as np
import pytest

import plumelab
from plumelab import look
from plumelab.reports.replay import replay_command
from plumelab_app.cli.main import main


@pytest.mark.parametrize("detector", ["amf", "rx"])
def test_a_new_threshold_gives_what_a_new_run_would(two_plumes, detector):
    cube, library, truth = two_plumes
    first, second = (
        plumelab.detect(cube, library, detector, truth=truth, false_alarm_rate=rate)
        for rate in (0.01, 0.1)
    )
    moved = look.with_threshold(first, second.thresholds[0], library.names[0])
    layer = np.abs(first.scores.plane(0)) > second.thresholds[0]
    np.testing.assert_array_equal(
        moved.plume_id > 0 if detector == "rx" else moved.present[..., 0], layer
    )
    assert moved.score.false_alarm_rate == pytest.approx(second.score.false_alarm_rate, rel=0.2)
    assert "by hand" in moved.notes[-1] and "threshold set by hand" in repr(moved)
    back = look.with_threshold(moved, first.thresholds[0], library.names[0])
    assert (back.notes, back.chosen) == (first.notes, first.chosen)


def test_rx_needs_no_library(two_plumes_on_disk, two_plumes, tmp_path, capsys):
    cube, out = two_plumes_on_disk[0], str(tmp_path / "rx.h5")
    assert main(["detect", cube, "--detector", "ace", "--out", out]) != 0
    assert "--library" in capsys.readouterr().err
    assert main(["detect", cube, "--detector", "rx", "--out", out]) == 0
    result, gas = plumelab.load_result(out), two_plumes[2].plume_id > 0
    assert result.alarms()[gas].mean() > 0.9 and result.alarms()[~gas].mean() < 0.01
    assert "library" not in replay_command(result).lower()
    assert main(["report", out, "--out", str(tmp_path / "rx.html")]) == 0


def test_rx_runs_beside_a_library_that_the_bands_cannot_see():
    values = np.random.default_rng(0).normal(0.3, 0.02, (30, 30, 20))
    values[7, 9] += 0.2
    cube = plumelab.as_cube(values, wavelengths=np.linspace(0.4, 1, 20))
    result = plumelab.detect(cube, "starter", "rx")
    assert result.scores.plane(0).argmax() == 7 * 30 + 9
    assert any(note.startswith("No gas can be searched for") for note in result.notes)
    with pytest.raises(plumelab.PlumelabError, match="No gas can be searched for"):
        plumelab.detect(cube, "starter", "ace")
