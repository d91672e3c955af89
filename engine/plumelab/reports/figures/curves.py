"""Spectra, traces and other line plots of a result."""

from collections.abc import Sequence

import numpy as np

from plumelab.core.curve import Curve
from plumelab.core.wording import counted
from plumelab.model.cube import RADIANCE_UNIT
from plumelab.model.findings import Findings, PlumeFinding
from plumelab.reports import summary
from plumelab.reports.colours import GasColours, gas_colours
from plumelab.reports.plots import GREY, INK, PALETTE, Figure, Line, LinePlot
from plumelab.results.result import Result

WAVELENGTH = "Wavelength (µm)"
FLUX = (
    "The flow through each section of a plume, with a rule at the figure reported. A steady "
    "source gives a level line, until the plume becomes too thin to see."
)


def excerpt(shown: int, total: int, what: str) -> str:
    """A sentence for the caption of a figure that leaves some out."""
    return f" Shown: {shown} of {total:,} {what}." if shown < total else ""


def spectral_line(
    result: Result, values: Sequence[float] | np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Wavelengths and values, broken where bands were left out so that no line crosses a gap."""
    wavelength, fwhm = result.bands.wavelength, result.bands.fwhm
    spacing = np.diff(wavelength)
    gaps = 1 + np.flatnonzero(
        (spacing > 2 * fwhm[1:]) & (spacing > 2.5 * (np.median(spacing) if spacing.size else 0))
    )
    return np.insert(wavelength, gaps, np.nan), np.insert(np.asarray(values, float), gaps, np.nan)


def _fit_lines(result: Result, observed: np.ndarray, fitted: np.ndarray) -> list[Line]:
    points = Line(result.bands.wavelength, observed, "observed", "points", INK)
    if not fitted.size:
        return [Line(*spectral_line(result, observed), style="thin", colour=GREY), points]
    return [
        Line(*spectral_line(result, observed - fitted), "residual", "thin", PALETTE[3]),
        Line(*spectral_line(result, fitted), "fitted", colour=PALETTE[5]),
        points,
    ]


def evidence_plot(result: Result, plume: PlumeFinding, name: str = "") -> LinePlot:
    """The spectrum of a plume, pixel or drawn region against its fit."""
    lines = _fit_lines(result, np.asarray(plume.observed), np.asarray(plume.fitted))
    gases = summary.plume_gases(plume)
    label = summary.mixture_label(gases, summary.modelled_names(result))
    name = summary.marked(name or summary.plume_name(plume), plume)
    title = f"{name}: {label if gases else summary.verdict_text(plume)}"
    y_label = f"Excess ({RADIANCE_UNIT if result.provenance.thermal else 'cube units'})"
    return LinePlot(lines, WAVELENGTH, y_label, title, y_marks=[0])


def flux_plot(result: Result, plume: PlumeFinding) -> LinePlot | None:
    """If gas is neither lost nor hidden on its way, the same flow crosses every section."""
    if not (emission := plume.emission):
        return None
    colours, modelled = gas_colours(result), summary.modelled_names(result)
    lines = [
        Line(emission.distances, gas.flux, summary.gas_label(name, modelled), colour=colours[name])
        for name, gas in emission.gases.items()
        if gas.flux
    ]
    plot = LinePlot(
        lines,
        "Distance from the source (m)",
        "Flow (L/s)",
        f"{summary.plume_name(plume)}: flow",
        shaded=[emission.stretch] if emission.stretch else (),
        shaded_label="used for the rate",
        y_marks=[0, *(gas.flow.value for gas in emission.gases.values() if gas.flow)],
    )
    return plot if lines else None


def flux(result: Result, most: int = 24) -> Figure | None:
    plots = list(filter(None, (flux_plot(result, plume) for plume in result.plumes)))
    return Figure(plots[:most], FLUX + excerpt(most, len(plots), "plumes")) if plots else None


def evidence(result: Result, most: int = 24) -> Figure | None:
    if not result.plumes:
        return _gas_evidence(result, most)
    plumes = [plume for plume in result.plumes if plume.observed]
    caption = (
        "Each plume's mean spectrum minus its background, the fit of the most probable mixture, "
        f"and what that leaves unexplained.{excerpt(most, len(plumes), 'plumes')}"
    )
    panels = [evidence_plot(result, plume) for plume in plumes[:most]]
    return Figure(panels, caption) if panels else None


def rejected(result: Result, most: int = 24) -> Figure | None:
    panels = [
        evidence_plot(result, each, summary.candidate_name(place))
        for place, each in enumerate(result.rejected[:most])
    ]
    caption = (
        "The mean spectrum, minus its background, of the strongest candidates that are not gas."
    )
    shown = excerpt(most, len(result.rejected), "candidates")
    return Figure(panels, caption + shown) if panels else None


def _gas_evidence(result: Result, most: int) -> Figure | None:
    """What a pixel-by-pixel method saw: whitened spectra, in which the ground's own is damped."""
    from plumelab.background.statistics import Background

    spectra = result.gas_spectra
    shown = [index for index in summary.gas_areas(result) if result.chemicals[index] in spectra]
    if not shown:
        return None
    model = Background.from_covariance(result.background_mean, result.background_covariance, 0)
    whitening, labels, panels = model.whitening, result.labels, []
    planes = {index: result.present.plane(index) for index in shown}
    for index in shown[:most]:
        called = planes[index]
        area = int(np.count_nonzero(called))
        beside = [each for each in shown if np.count_nonzero(planes[each] & called) >= area / 10]
        observed = whitening @ (spectra[result.chemicals[index]] - result.background_mean)
        columns = whitening @ result.signatures[:, beside]
        weights = np.linalg.lstsq(columns, observed)[0]
        lines = _fit_lines(result, observed, columns @ weights)
        if len(beside) > 1:
            own = (columns * weights)[:, beside.index(index)]
            lines.append(Line(*spectral_line(result, own), "this gas", "dashed", PALETTE[2]))
        title = f"{labels[index]} ({counted(area, 'pixel')})"
        panels.append(LinePlot(lines, WAVELENGTH, "Whitened excess (σ)", title, y_marks=[0]))
    caption = (
        "The mean spectrum of the pixels called for each gas, less the background and whitened, "
        "so in standard deviations of one pixel. The fit uses the leading gases called in a tenth "
        f"or more of those pixels.{excerpt(len(panels), len(result.present.occupied), 'gases')}"
    )
    return Figure(panels, caption)


def traces(result: Findings, most: int = 24) -> Figure | None:
    """Monitored traces first, and of those the ones that agree least."""
    convergence = result.convergence
    diagnostics = {each.name: each for each in convergence.diagnostics} if convergence else {}

    def priority(name: str) -> tuple[bool, float]:
        found = diagnostics.get(name)
        return (not found.monitored, -(found.rhat or 0)) if found else (True, 0)

    drawn = [name for name, chains in result.traces.items() if chains.size]
    chosen = sorted(drawn, key=priority)[:most]
    warm_up = convergence.warm_up if convergence else 0
    panels = []
    for name in sorted(chosen, key=drawn.index):
        chains, found = result.traces[name], diagnostics.get(name)
        sweeps = np.arange(1, chains.shape[1] + 1)
        # The first sweeps lie far from the rest, and would flatten what has to be judged.
        settled = chains[:, warm_up // 4 :]
        settled = settled[np.isfinite(settled)]
        spread = 0.1 * float(np.ptp(settled)) if settled.size else 0
        verdict = "constant" if not found or found.rhat is None else f"R-hat {found.rhat:.3f}"
        panels.append(
            LinePlot(
                [Line(sweeps, chain, style="thin") for chain in chains],
                "Sweep",
                trace_unit(name),
                f"{name} ({verdict})" if found else name,
                y_range=(settled.min() - spread, settled.max() + spread) if spread else None,
                shaded=[(0, warm_up)] if warm_up else (),
            )
        )
    caption = (
        "Traces, a colour per chain. The warm-up is shaded, and its first sweeps may lie off the "
        f"scale.{excerpt(most, len(drawn), 'traces, those that agree least')}"
    )
    return Figure(panels, caption) if panels else None


def trace_unit(name: str) -> str:
    if name.startswith("area"):
        return "Area (pixels)"
    return "Log density (nats)" if name.lower().startswith("log") else "Value (no unit)"


def curve_plot(name: str, curve: Curve) -> LinePlot:
    return LinePlot(
        [Line(curve.x, curve.y, style="joined-points" if len(curve.x) <= 40 else "solid")],
        curve.x_label,
        curve.y_label,
        name,
        log_x=curve.log_x,
        x_marks=() if curve.chosen is None else [curve.chosen],
    )


def curves(result: Result) -> Figure | None:
    panels = [curve_plot(name, curve) for name, curve in result.curves.items() if curve.x]
    marked = " A dashed line marks the value chosen." * any(each.x_marks for each in panels)
    return Figure(panels, f"The course of the fit.{marked}") if panels else None


def leading_chemicals(result: Result, most: int) -> list[int]:
    """The indices of the gases found, the largest first, then of the other candidates."""
    return list(dict.fromkeys([*summary.gas_areas(result), *range(len(result.chemicals))]))[:most]


def signatures(result: Result, most: int = 10) -> Figure | None:
    labels, lines, shown = result.labels, [], leading_chemicals(result, most)
    colours = GasColours((result.chemicals[index] for index in shown), gas_colours(result).chosen)
    for index in shown:
        column = result.signatures[:, index]
        x, y = spectral_line(result, column / (np.abs(column).max() or 1))
        lines.append(Line(x, y, labels[index], colour=colours[result.chemicals[index]]))
    caption = (
        "Signatures as the sensor sees them, each scaled to its peak."
        f"{excerpt(most, len(labels), 'candidates')}"
    )
    plot = LinePlot(lines, WAVELENGTH, "Absorption (peak = 1)")
    return Figure([plot], caption) if lines else None


def background(result: Result) -> Figure:
    x, mean = spectral_line(result, result.background_mean)
    _, spread = spectral_line(result, np.sqrt(np.diag(result.background_covariance)))
    y_label = f"Radiance ({RADIANCE_UNIT})" if result.provenance.thermal else "Value (cube units)"
    line = Line(x, mean, low=mean - spread, high=mean + spread)
    panels = [LinePlot([line], WAVELENGTH, y_label, "Background")]
    caption = "The background's mean, with one standard deviation shaded."
    if result.atmosphere:
        _, transmittance = spectral_line(result, result.atmosphere.transmittance)
        line = Line(x, transmittance, colour=GREY)
        panels.append(
            LinePlot([line], WAVELENGTH, "Transmittance (0 to 1)", "Atmosphere", y_range=(0, 1.05))
        )
        caption += f" Atmosphere: {result.atmosphere.source}."
    return Figure(panels, caption)
