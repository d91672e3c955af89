import numpy as np
import pytest

import plumelab
from plumelab import Monitor, identify
from plumelab.core.errors import Stopped

LIVE = ["bims", "sbims", "abims", "npbims", "snpbims", "lasso", "fused-lasso", "svm"]


class StopAtView(Monitor):
    def __init__(self, number):
        self.left = number

    def offer(self, view):
        self.left -= 1
        if self.left == 0:
            self.seen, self.stop_requested = view(), True


@pytest.mark.parametrize("method", LIVE)
def test_the_first_map_shows_the_plumes_and_a_stop_keeps_it(two_plumes, method, tmp_path):
    cube, library, truth = two_plumes
    monitor = StopAtView(1)
    clean = truth.plume_id == 0
    given = {"preset": "thesis", "truth": truth, "background_mask": clean, "monitor": monitor}
    result = identify(cube, library, method=method, **given)
    np.testing.assert_array_equal(result.present, monitor.seen.present)
    assert result.score.dice > 0.7
    assert result.alarms()[clean].mean() < 0.05
    assert not result.converged and "stopped early" in result.convergence.verdict
    result.save(tmp_path / "stopped.h5")
    assert "stopped early" in plumelab.result_summary(plumelab.load_result(tmp_path / "stopped.h5"))


def test_the_gaussian_process_refines_its_map(two_plumes):
    cube, library, _ = two_plumes

    def run(method="npbims", **options):
        options |= {"preset": "thesis", "kappa_percent": 50}
        return np.asarray(identify(cube, library, method=method, **options).inclusion)

    final = run()
    first, rough, later = (run(monitor=StopAtView(number)) for number in (1, 10, 14))
    np.testing.assert_array_equal(first, run("bims"))
    errors = [np.abs(each - final).mean() for each in (first, rough, later)]
    assert errors[0] > errors[1] > errors[2] > 0


def test_a_preview_never_replaces_a_checkpoint(two_plumes, tmp_path):
    class StopAtEvidence(Monitor):
        def progress(self, stage, fraction=None):
            self.stop_requested = "nonlinear" in stage

    cube, library, _ = two_plumes
    earlier, path = identify(cube, library, method="snpbims", max_sweeps=10), tmp_path / "run.h5"
    earlier.save(path)
    with pytest.raises(Stopped):
        identify(cube, library, resume=earlier, checkpoint=path, monitor=StopAtEvidence())
    assert plumelab.load_result(path).sampler_state
