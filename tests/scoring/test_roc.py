import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import plumelab
from plumelab.scoring.roc import ANY_GAS, result_rocs, roc


@given(st.integers(0, 2**31), st.integers(1, 2000), st.integers(1, 2000), st.integers(0, 3))
def test_the_area_and_every_point_are_exact_even_with_ties(seed, plume, background, digits):
    from sklearn.metrics import roc_auc_score

    random = np.random.default_rng(seed)
    gas, clean = (
        random.normal(1, 1, plume).round(digits),
        random.normal(size=background).round(digits),
    )
    curve = roc(np.sort(gas), np.sort(clean))
    labels = np.arange(plume + background) < plume
    assert curve.area == pytest.approx(roc_auc_score(labels, np.r_[gas, clean]))
    assert np.allclose(curve.detection_rate, (gas >= curve.threshold[:, None]).mean(1))
    assert np.allclose(curve.false_alarm_rate, (clean >= curve.threshold[:, None]).mean(1))
    assert np.trapezoid(curve.detection_rate, curve.false_alarm_rate) == pytest.approx(
        curve.area, abs=0.01
    )


def test_a_result_has_a_curve_for_each_gas_it_can_name_and_truly_holds(two_plumes):
    cube, library, truth = two_plumes

    def curves(method, known=truth):
        return list(result_rocs(plumelab.identify(cube, library, method=method, truth=known)))

    expected = {ANY_GAS, *(library[name].label for name in truth.chemicals)}
    assert set(curves("ace-signed")) == set(curves("bims")) == expected
    assert curves("rx") == [ANY_GAS]
    assert curves("ace", None) == []
