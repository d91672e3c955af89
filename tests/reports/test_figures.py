import base64
import io
from dataclasses import replace
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from matplotlib.colors import to_rgb
from PIL import Image
from pypdf import PdfReader

from plumelab.core.errors import PlumelabError
from plumelab.reports.catalogue import available
from plumelab.reports.colours import GasColours, using
from plumelab.reports.drawing.maps import block_peaks
from plumelab.reports.drawing.page import render
from plumelab.reports.figures import FIGURES, Figure, Line, LinePlot, Map, save_figure
from plumelab.reports.figures.curves import spectral_line
from plumelab.reports.plots import PALETTE, FigureStyle, inner_point
from tests.reports.made_up import ODD_NAMES, blank, judged, surveyed, unconverged, with_plumes

SVG = "{http://www.w3.org/2000/svg}"


def texts(svg):
    return [element.text for element in ElementTree.fromstring(svg).iter(f"{SVG}text")]


def plot(*labels):
    lines = [Line([1, 2, 3], [3, 1, 2], label) for label in labels]
    return LinePlot(lines, "Wavelength (µm)", "Radiance (W/m²/sr/µm)")


def test_each_format_is_what_its_name_says(tmp_path):
    for kind in ("png", "svg", "pdf", "csv"):
        save_figure(plot("ammonia"), tmp_path / f"plot.{kind}")
    assert Image.open(tmp_path / "plot.png").width == 2010
    assert "Wavelength (µm)" in texts((tmp_path / "plot.svg").read_bytes())
    assert "ammonia" in PdfReader(tmp_path / "plot.pdf").pages[0].extract_text()
    assert len((tmp_path / "plot.csv").read_text("utf-8-sig").splitlines()) == 4
    with pytest.raises(PlumelabError, match=r"\.png, \.svg or \.pdf"):
        save_figure(plot(), tmp_path / "plot.jpg")


def test_odd_names_stay_text_whatever_the_users_matplotlib_settings():
    names = (*ODD_NAMES, "$x$ and $y$")
    with matplotlib.rc_context({"text.usetex": True}):
        drawn = texts(render(Figure([plot(*names, "bell\x07")]), "svg"))
    assert {*names, "bell\ufffd"} <= set(drawn)


def test_the_same_figure_gives_the_same_bytes():
    assert render(Figure([plot("a")]), "svg") == render(Figure([plot("a")]), "svg")


@pytest.mark.parametrize("shape", [(14_000, 512), (512, 14_000)])
def test_one_pixel_survives_on_a_flight_line(shape):
    values = np.zeros(shape, np.uint8)
    values[-2, -2] = 1
    svg = ElementTree.fromstring(render(Figure([Map(values, classes=["gas"])]), "svg"))
    strips = []
    for image in svg.iter(f"{SVG}image"):
        data = image.get("{http://www.w3.org/1999/xlink}href").split(",")[1]
        strips.append(np.asarray(Image.open(io.BytesIO(base64.b64decode(data))))[..., :3])
    colour = 255 * np.array(to_rgb(PALETTE[0]))
    assert [(np.abs(strip - colour) <= 1).all(-1).sum() for strip in strips] == [0, 0, 1]


@pytest.mark.parametrize("shape", [(30, 40), (200, 40)])
def test_a_map_is_turned_but_never_mirrored(shape):
    values = np.zeros(shape, np.uint8)
    values[:5, :5], values[:5, -5:], values[-5:, :5] = 1, 2, 3
    page = np.asarray(
        Image.open(io.BytesIO(render(Figure([Map(values, classes=[""] * 3)]), "png")))
    )
    corner, right, below = (
        np.argwhere((np.abs(page[..., :3] - 255 * np.array(to_rgb(colour))) <= 1).all(-1)).mean(0)
        for colour in PALETTE[:3]
    )
    assert np.linalg.det([below - corner, right - corner]) > 0


@given(arrays(np.float32, (7, 10), elements=st.integers(-9, 9)), st.integers(1, 8))
def test_block_peaks_keep_the_largest_magnitude(values, step):
    peaks = block_peaks(values, step)
    for row, col in np.ndindex(peaks.shape):
        block = values[row * step :, col * step :][:step, :step]
        assert abs(peaks[row, col]) == np.abs(block).max() and peaks[row, col] in block


@pytest.mark.parametrize(
    "panel",
    [
        Map(np.full((5, 6), np.nan), "K"),
        Map(np.ones((1, 1)), "K"),
        Map(np.arange(5000.0)[None], "K"),
        Map(np.zeros((4, 4, 3), np.uint8)),
        LinePlot([], "x", "y", log_x=True),
        LinePlot([Line([0, 1], [np.nan, np.inf])], "x", "y", log_y=True),
    ],
)
def test_degenerate_panels_are_drawn(panel):
    assert texts(render(Figure([panel]), "svg"))


def test_every_axis_and_colour_bar_states_its_unit():
    figures = available(FIGURES, [surveyed()]) | available(FIGURES, [judged()])
    figures |= available(FIGURES, [unconverged()])
    assert set(FIGURES) - set(figures) == {"coefficients", "scores", "curves"}
    for figure in figures.values():
        for panel in figure.panels:
            if isinstance(panel, LinePlot):
                assert "(" in panel.y_label and ("(" in panel.x_label or panel.x_label == "Sweep")
            elif getattr(panel, "classes", None) is None:
                assert panel.label


def inks(panel):
    return dict(zip(panel.classes, panel.class_colours, strict=False))


def test_a_gas_has_one_colour_in_every_figure_and_a_mixture_is_striped():
    truth, auto, sampler = FIGURES["comparison"].build(with_plumes(), unconverged()).panels
    alone = FIGURES["findings"].build(with_plumes()).panels[0]
    signatures = FIGURES["signatures"].build(with_plumes()).panels[0].lines
    assert len(set(inks(truth).values())) == 3
    for panel in (auto, sampler, alone):
        assert inks(panel)["ammonia"] == inks(truth)["ammonia"] == signatures[0].colour
    assert {auto.classes[n - 1] for n in auto.values[8, 10:30]} == {"ammonia", "ethylene"}
    assert auto.classes[auto.values[32, 42] - 1] == "unidentified"
    assert (auto.warning, sampler.warning) == ("", "Not converged")


def test_the_gases_of_a_scene_differ_and_take_the_windows_colours_if_given():
    assert len(set(GasColours(f"gas {n}" for n in range(40)).chosen.values())) == 40
    with using(GasColours(chosen={"ethylene": "#123456"})):
        assert inks(FIGURES["findings"].build(with_plumes()).panels[0])["ethylene"] == "#123456"


def test_a_plumes_number_is_anchored_inside_a_plume_that_curves_round_its_centre():
    horseshoe = [(0, 0), (0, 30), (30, 30), (30, 24), (6, 24), (6, 6), (30, 6), (30, 0), (0, 0)]
    speck = [(50, 50), (50, 51), (51, 51), (51, 50), (50, 50)]
    point, depth = inner_point([speck, horseshoe])
    assert matplotlib.path.Path(horseshoe).contains_point(point) and depth > 2


def test_size_type_and_letters_can_be_set(tmp_path):
    style = FigureStyle(width=85, height=120, font_size=10, letters=True)
    figure = Figure([plot("a"), Map(np.ones((9, 9)), "K", "Ground", warning="Stale")])
    page = PdfReader(save_figure(figure, tmp_path / "a.pdf", style=style)).pages[0].mediabox
    assert np.array([page.width, page.height]) * 25.4 / 72 == pytest.approx([85, 120], abs=0.5)
    svg = ElementTree.fromstring(render(figure, "svg", style))
    sizes = {each.text.strip(): each.get("style") for each in svg.iter(f"{SVG}text")}
    assert all(" 10px" in sizes[text] for text in ("(a)", "(b) Ground", "Stale", "Wavelength (µm)"))
    with pytest.raises(PlumelabError, match="needs 140 mm"):
        FigureStyle(width=85, font_size=20)


def test_the_error_map_counts_each_outcome():
    (panel,) = FIGURES["errors"].build(with_plumes()).panels
    assert np.bincount(panel.values.ravel(), minlength=5)[1:].tolist() == [200, 25, 20, 0]


def test_beers_law_is_drawn_from_the_signature_without_the_atmosphere():
    result = with_plumes()
    exact, linear = FIGURES["beer-law"].build(result).panels[0].lines[:2]
    amount = float(exact.label.split()[0].replace(",", ""))
    depth = amount * result.signatures[:, 0] / 0.8
    np.testing.assert_allclose(exact.y, np.exp(-depth))
    np.testing.assert_allclose(linear.y, 1 - depth)


def test_a_pixelwise_runs_evidence_recovers_a_pure_signature():
    result = unconverged()
    excess = -40 * result.signatures[:, 0]
    result.gas_spectra = {"ammonia": result.background_mean + excess}
    lines = {line.label: line.y for line in FIGURES["evidence"].build(result).panels[0].lines}
    expected = excess / np.sqrt(np.diag(result.background_covariance))
    np.testing.assert_allclose(lines["observed"], expected, atol=1e-12)
    np.testing.assert_allclose(lines["residual"], 0, atol=1e-12)


def test_tied_scores_are_not_flattered_by_the_rocs_log_axis():
    result = with_plumes()
    any_gas = next(
        line for line in FIGURES["roc"].build(result).panels[0].lines if "Any gas" in line.label
    )
    # 200 of 245 plume pixels score; the rest tie with the background, and are found by chance.
    drawn = np.interp(np.log(0.03), np.log(any_gas.x), any_gas.y)
    assert drawn == pytest.approx((200 + 0.03 * 45) / 245, abs=1e-4)


def test_no_line_crosses_bands_that_were_left_out():
    result = blank()
    holed = replace(result, bands=result.bands[np.r_[:8, 16:24]])
    assert np.flatnonzero(np.isnan(spectral_line(holed, np.ones(16))[1])).tolist() == [8]
