import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from plumelab.core.errors import PlumelabError
from plumelab.model.findings import Findings
from plumelab.model.layers import Layers
from plumelab.model.truth import Truth
from plumelab.results.confusion import score


def truth_of(names, present):
    return Truth(names, Layers.from_dense(present), present.any(-1).astype(int))


@given(st.integers(0, 10**6))
def test_scores_equal_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    true = rng.random((9, 11, 3)) < 0.3
    called = true ^ (rng.random(true.shape) < 0.15)
    where = rng.random((9, 11)) < 0.9
    # The result spells the chemicals differently, and in another order.
    findings = Findings(Layers.from_dense(called[..., ::-1]))
    found = score(truth_of(("a_1", "b", "c"), true), ("C", "B", "A-1"), findings, where)
    true, called = true[where], called[where]
    labels, plume = (true @ [1, 2, 4], called @ [1, 2, 4]), true.any(1)
    assert found.mcc == pytest.approx(metrics.matthews_corrcoef(*labels))
    assert found.accuracy == pytest.approx(metrics.accuracy_score(*labels))
    assert found.dice == pytest.approx(
        metrics.f1_score(true[plume], called[plume], average="samples")
    )
    assert found.detection_rate == pytest.approx(called[plume].any(1).mean())
    assert found.false_alarm_rate == pytest.approx(called[~plume].any(1).mean())
    assert found.counts.shape == (len(set(labels[0])), len(set(labels[1])))
    assert found.pixels(1, 1).sum() == found.counts[1, 1]


def test_truth_of_another_size_is_refused():
    findings = Findings(Layers((3, 3, 1), bool))
    with pytest.raises(PlumelabError, match=r"\(2, 3\).*\(3, 3\)"):
        score(truth_of(("a",), np.ones((2, 3, 1), bool)), ("a",), findings)
