"""What each of auto's rules is for: switch it off, and see what goes wrong.

The method's own tests are tried first, and field scenes if none of those fails.
`python -m benchmarks.auto_rules TEXT` tries only the rules whose names hold that text.
"""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from typing import Any
from unittest import mock

import numpy as np

from benchmarks.auto_field import KINDS, each_of, scores_of
from benchmarks.harness import Row, field_scene

SEEDS = range(100, 106)
TESTS = "tests/methods/auto", "tests/background"
_AUTO, _BACKGROUND = "plumelab.methods.auto.", "plumelab.background."
_SURVEY = _AUTO + "survey.PlumeSurvey."


def _giving(value: Any) -> Any:
    return lambda *_: value


def _first(first: Any, *_: Any) -> Any:
    return first


def _no_cells(holder: Any, *_: Any, **__: Any) -> np.ndarray:
    return np.zeros_like(getattr(holder, "scene", holder).clean)


RULES = {
    "Leave out extreme cells": (_BACKGROUND + "screening._without_extremes", _first),
    "Leave out outlying cells": (_BACKGROUND + "screening._without_outliers", _first),
    "Probe for faint plumes": (_BACKGROUND + "screening._most_ordinary", _first),
    "Keep a large plume out": (_BACKGROUND + "screening.LARGE", np.inf),
    "Look for wide plumes": (_BACKGROUND + "screening.HIDDEN", np.inf),
    "Keep plain plumes out of a wide one": (_BACKGROUND + "screening._plain_plumes", _no_cells),
    "Look for thick plumes": (_AUTO + "preparation._thick_plumes", _no_cells),
    "Let minerals back": (_AUTO + "preparation._without_gas", lambda _, screening: screening),
    "Find stripes again beside gas": (_BACKGROUND + "artefacts.Artefacts.patterned_axes", []),
    "Read the air from neighbours": (
        _BACKGROUND + "in_scene._slope_between_neighbours",
        _giving(None),
    ),
    "Search again for learned plumes": (_SURVEY + "in_background", _no_cells),
    "Judge places that were learned": (_SURVEY + "find_learned", _giving(None)),
    "Pass over a plume's fringe": (_SURVEY + "_keep_unknown", lambda own, new, _: own._keep(new)),
    "Share the air's temperature": (_SURVEY + "_share_the_air", _giving(None)),
    "Fit large anomalies": (_SURVEY + "_is_large", _giving(False)),
    "Join a hot source": (_SURVEY + "_join_as_source", _giving(False)),
    "Join puffs": (_AUTO + "survey._SAME_LEAK", 0),
    "Part touching plumes": (_AUTO + "survey.parts_of", lambda whole: [whole]),
    "Try a thick plume's broad form": (_AUTO + "identification._THICK", np.inf),
    "Allow for a hot source": (_AUTO + "temperature._HOT_SHARE", 1e-300),
    "Put the source where it glows": (_AUTO + "temperature._GLOW", np.inf),
    "Outline above the ground's lean": (_AUTO + "outline._ABOVE_GROUND", 0),
    "Restore peaks": (_AUTO + "amounts.with_own_detail", lambda _, smooth: smooth.profile),
    "Undo the optics' blur": (_AUTO + "amounts.sharpened", _first),
    "Name a plume by its core": (_AUTO + "verdict.by_core", _giving(None)),
    "Reject faint gas on one surface": (_AUTO + "verdict._on_one_surface", _giving(False)),
    "Recognise poor detectors": (_AUTO + "verdict._along_detectors", _giving(False)),
    "Look for emission with absorption": (_AUTO + "signs.shows_both_ways", _giving(False)),
    "Weigh the ground's pattern": (_AUTO + "signs.shared_pattern", _giving(0)),
    "Count places of the same spectrum": (_AUTO + "signs.other_places", _giving(0)),
    "See whether it follows the ground": (_AUTO + "signs.following", _giving(0)),
    "Doubt a plume on strange ground": (_AUTO + "limits._PLAIN_GROUND", np.inf),
    "Look for gas in the mean": (_AUTO + "limits._IN_THE_MEAN", np.inf),
}


def pytest_configure() -> None:
    mock.patch(*RULES[os.environ["RULE_OFF"]]).start()


def _failing_test(rule: str) -> str:
    words = sys.executable, "-m", "pytest", "-xq", "-p", "benchmarks.auto_rules", *TESTS
    done = subprocess.run(words, env=os.environ | {"RULE_OFF": rule}, capture_output=True)
    found = re.search(r"^FAILED \S+::(\w+)", done.stdout.decode(), re.MULTILINE)
    assert found or not done.returncode, done.stdout.decode()
    return found[1] if found else ""


def _score(rule: str, kind: str, seed: int) -> dict[str, Any]:
    with mock.patch(*RULES[rule]) if rule else mock.MagicMock():
        return scores_of(field_scene(kind, seed))


def _on_scenes(rule: str) -> str:
    scores = each_of(_score, [rule], KINDS, SEEDS)
    named, false, pieces, spill = (
        sum(each[key] for each in scores) for key in ("named", "false_plumes", "pieces", "spill")
    )
    error = np.median([error for each in scores for error in each["amount_errors"]])
    return (
        f"{named} named in {pieces} pieces, {false} false, {spill / len(scores):.1%} spill, "
        f"{error:.1%} amount error"
    )


def run(match: str = "") -> Iterator[Row]:
    yield Row("Every rule on", _on_scenes(""))
    for rule in RULES:
        if re.search(match, rule):
            yield Row(rule, _failing_test(rule) or _on_scenes(rule))


if __name__ == "__main__":
    for row in run(*sys.argv[1:]):
        print(*row[:2], sep=" | ", flush=True)
