import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plumelab.core.wording import listed, number, percent
from plumelab.model.findings import Amount, Mixture
from plumelab.model.review import Given
from plumelab.reports import summary
from plumelab.results.result import InputFile
from tests.reports.made_up import FLAT, MAYBE, POOR, blank, judged, unconverged, with_plumes


def test_a_plume_is_one_line():
    named, unknown = with_plumes().plumes
    assert summary.plume_summary(named) == (
        "Plume 1: ammonia 140 ± 20 ppm·m and ethylene 60 ± 15, 98% probable; "
        "the chance that it is ammonia alone is 2%"
    )
    assert summary.plume_summary(unknown).startswith("Plume 2: unidentified")


def test_doubt_look_alikes_and_modelled_signatures_are_spelled_out():
    result = with_plumes(modelled=["methanol"])
    doubtful = msgspec.structs.replace(
        result.plumes[0],
        mixtures=(Mixture(("ammonia",), 0.55), Mixture(("methanol",), 0.45)),
        alternatives={"ammonia": ("methanol",)},
    )
    assert summary.plume_summary(doubtful, result) == (
        "Plume 1: ammonia 140 ± 20 ppm·m, 55% probable; ammonia cannot be told from "
        "methanol (modelled); the chance that it is methanol (modelled) instead is 45%"
    )
    limits, withheld = replace(result, plumes=(doubtful,)).negatives()
    assert not limits and withheld == {"methanol": "it cannot be told from a gas that was named"}


@pytest.mark.parametrize(
    ("amount", "text"),
    [
        (Amount(1234.5, 1011, 1452, 0), "1,230 ± 220 ppm·m"),
        (Amount(0.4321, 0.41, 0.456, 0), "0.432 ± 0.023 ppm·m"),
        (Amount(140, 90, 600, 0), "140 ppm·m (90 to 600)"),
        (Amount(140, 96.6, None, 0), "at least 96 ppm·m"),
    ],
)
def test_amounts_show_their_interval(amount, text):
    assert summary.amount_text(amount) == text


def test_a_negative_gives_its_limit_or_says_it_has_none():
    limited = replace(blank("auto"), detection_limits={"ammonia": 12.3, "ethylene": float("inf")})
    said = summary.coverage(limited)
    assert said.limits.lines == ["ammonia: not detected above 13 ppm·m"]
    assert said.withheld.lines == [
        "ethylene: no amount of it would be seen in this scene",
        "methanol: this run sets no detection limit",
    ]
    assert with_plumes().negatives() == ({"methanol": 14}, {})


def test_doubt_prevails_over_a_limit():
    result = replace(
        blank("auto"),
        detection_limits=dict.fromkeys(blank().chemicals, 5.0),
        withheld_limits={"ammonia": FLAT},
        not_searched={"ethylene": "not shortlisted"},
    )
    assert result.negatives() == ({"methanol": 5}, {"ammonia": FLAT})


@pytest.mark.parametrize(
    ("changes", "doubt"),
    [
        ({"withheld_limits": {"ammonia": FLAT}}, "1 gas cannot be ruled out"),
        ({"detection_limits": {"ammonia": 1.0}}, "2 gases cannot be ruled out"),
        ({"not_searched": {"SF6": "not chosen"}}, "1 library gas was not searched for"),
        ({"from_version_1": True}, "the limits were computed and not tested"),
        ({"detection_limits": {}}, "this run sets no detection limit"),
        ({"detection_limits": {}, "chemicals": ()}, "this run sets no detection limit"),
    ],
)
def test_only_earned_limits_for_every_gas_read_as_an_all_clear(changes, doubt):
    clear = replace(blank("auto"), detection_limits=dict.fromkeys(blank().chemicals, 5.0))
    assert summary.headline(clear).startswith("No plume found in 2,400 pixels, down to")
    assert summary.headline(replace(clear, **changes)) == (
        f"No all-clear: nothing was found in 2,400 pixels, but {doubt}."
    )


def test_a_detector_without_alarms_gives_no_all_clear():
    quiet = blank("ace")
    assert summary.headline(replace(quiet, scores=quiet.present)).startswith("No all-clear: 0 of")


def test_a_terminal_gets_verdicts_and_every_gas_that_was_not_named():
    text = summary.result_summary(judged(), most=3)
    for words in (
        "1 with a poor fit, 1 unidentified; 21 gases cannot be ruled out and 20 library gases",
        "Plume 1 (poor fit): ammonia 140 ± 20",
        f"2%. {POOR}\n",
        "15 candidates judged not to be gas: 5 surface, 5 air, 5 sensor.",
        f"  flat: {FLAT}\n  maybe 00, maybe 01",
        f"maybe 18 and maybe 19: for each, {MAYBE}\n",
        f"unchosen 18 and unchosen 19: not chosen\n  {summary.OUTSIDE_LIBRARY}",
        "clear 18: not detected above 30 ppm·m\n  clear 19: not detected above 31 ppm·m",
    ):
        assert words in text


@pytest.mark.parametrize(
    ("changes", "text"),
    [
        ({"verdict": "air", "reason": "Sky."}, "not gas (air). Sky."),
        ({"verdict": "named"}, "unidentified. No mixture in the library explains it."),
        (
            {"verdict": "nothing", "identified": True, "mixtures": (Mixture((), 1.0),)},
            "like its background",
        ),
    ],
)
def test_a_region_that_names_no_gas_gives_its_verdict(changes, text):
    region = msgspec.structs.replace(with_plumes().plumes[1], id=0, **changes)
    assert summary.plume_summary(region) == f"Region: {text}"


def test_a_cooling_plume_gives_both_temperatures():
    assert "320.0 K at the source, cooling to 297.0 K" in summary.amount_basis(judged())


def test_a_runner_up_that_only_adds_a_gas_says_so():
    mixtures = Mixture(("ammonia",), 0.97), Mixture(("methanol", "ammonia"), 0.03)
    plume = msgspec.structs.replace(with_plumes().plumes[0], mixtures=mixtures)
    assert summary.plume_summary(plume).endswith(
        "97% probable; the chance that it also holds methanol is 3%"
    )


def test_gases_are_named_as_chemists_write_them_and_can_be_searched_for():
    result = judged(("a", "b", "1_1_1-trichloroethane"), 3)
    assert summary.coverage(result, "1,1,1-Tri").not_searched.lines == [
        "1,1,1-trichloroethane: no bands"
    ]
    found = summary.coverage(result, "clear 01")
    assert found.limits.lines == ["clear 01: not detected above 13 ppm·m"]
    assert not found.withheld.lines


def test_gases_that_the_analyst_chose_claim_no_probability():
    plume = with_plumes().plumes[0]
    chosen = msgspec.structs.replace(plume, given=Given(gases=plume.gases))
    assert summary.plume_summary(chosen).endswith("60 ± 15, the analyst's choice")


def test_cautions_appear_only_when_due():
    assert summary.cautions(with_plumes()) == []
    cautions = summary.cautions(unconverged(modelled=["ethylene"], synthetic=True))
    assert [text.split()[0] for text in cautions] == ["Synthetic:", "Modelled", "Not"]


def test_a_terminal_gets_the_scores_and_both_convergence_statistics():
    scores = summary.result_summary(with_plumes()).splitlines()[-1]
    assert f"ACC {2355 / 2400:.4f}, detection rate {225 / 245:.4f}, false-alarm rate 0," in scores
    text = summary.result_summary(unconverged())
    assert text.count("Not converged") == 1 and text.endswith("Gelman–Rubin is at most 1.600.")


def test_a_terminal_gets_no_control_characters():
    assert "\x1b" not in summary.result_summary(with_plumes(("a\x1b[2J", "b", "c")))


def test_runs_get_different_names():
    runs = [blank("lasso"), blank("lasso"), blank("rx")]
    assert summary.run_names(runs) == ["LASSO (run 1)", "LASSO (run 2)", "RX"]


def test_cubes_of_one_name_in_different_folders_are_told_apart():
    files = [InputFile(f"/data/{day}/flight.hdr", 1, day) for day in ("may", "june", "may")]
    runs = [blank("rx", cube_files=(file,)) for file in files]
    assert summary.run_names(runs[:2]) == [
        f"RX, {Path(day, 'flight.hdr')}" for day in ("may", "june")
    ]
    assert summary.cube_names(runs[::2]) == ["flight.hdr"] * 2


def test_wording():
    assert [percent(share) for share in (0.001, 0.5, 0.9999)] == ["<1%", "50%", ">99%"]
    assert listed("abcdef", most=3) == "a, b, c and 3 others"


@given(st.floats(-1e300, 1e300).filter(lambda value: abs(value) > 1e-300))
def test_numbers_read_back_to_three_figures(value):
    read = float(number(value).replace(",", "").replace("−", "-"))
    assert read == pytest.approx(value, rel=5.1e-3, abs=0)


def test_what_the_window_imports_is_light():
    modules = ", ".join(f"plumelab.reports.{name}" for name in ("summary", "tables", "figures"))
    heavy = "{'matplotlib', 'typst', 'rasterio', 'sklearn', 'numba', 'scipy'}"
    code = f"import sys, {modules}; print(*{heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
