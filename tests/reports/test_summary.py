import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plumelab.reports import summary
from plumelab.reports.wording import listed, number, percent
from plumelab.runs.findings import Amount, Mixture
from plumelab.runs.result import InputFile
from tests.reports.made_up import blank, unconverged, with_plumes


def test_a_plume_is_one_line():
    named, unknown = with_plumes().plumes
    assert summary.plume_summary(named) == (
        "Plume 1: ammonia 140 ± 20 ppm·m and ethylene 60 ± 15; runner-up ammonia alone, 2%"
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
        "methanol (modelled); runner-up methanol (modelled), 45%"
    )
    assert summary.negatives(replace(result, plumes=(doubtful,))) == []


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
    assert summary.negatives(limited) == [
        "ammonia: not detected above 13 ppm·m",
        "ethylene: not detectable in this scene",
    ]
    assert "no all-clear" in summary.headline(blank("lasso"))
    assert summary.negatives(with_plumes()) == ["methanol: not detected above 14 ppm·m"]


def test_a_shortened_list_of_negatives_keeps_the_worst():
    lines = summary.negatives(with_plumes([f"gas {place}" for place in range(30)]), most=3)
    assert len(lines) == 4 and lines[-1].endswith("gas 29: not detected above 41 ppm·m")


def test_a_runner_up_that_only_adds_a_gas_says_so():
    mixtures = Mixture(("ammonia",), 0.97), Mixture(("methanol", "ammonia"), 0.03)
    plume = msgspec.structs.replace(with_plumes().plumes[0], mixtures=mixtures)
    assert summary.plume_summary(plume).endswith("; runner-up adds methanol, 3%")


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
