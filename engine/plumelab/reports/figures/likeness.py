"""How separable the gases are, and how far the linear model holds."""

import numpy as np

from plumelab.core.wording import number
from plumelab.reports import summary
from plumelab.reports.figures.curves import WAVELENGTH, excerpt, leading_chemicals, spectral_line
from plumelab.reports.plots import GREY, INK, PALETTE, Figure, Line, LinePlot, Matrix
from plumelab.results.result import Result
from plumelab.scoring.roc import ANY_GAS, Roc, result_rocs
from plumelab.scoring.similarity import similarity

_PEAK_DEPTHS = (0.1, 0.5, 1.5)


def similarity_matrices(result: Result, most: int = 60) -> Figure | None:
    shown, labels = sorted(leading_chemicals(result, most)), result.labels
    if len(shown) < 2:
        return None
    alike = similarity(result.signatures[:, shown], result.background_covariance)
    names = [labels[index] for index in shown]
    panels = [
        Matrix(values, names, names, "Similarity (−1 to 1)", title)
        for title, values in (
            ("Correlation", alike.correlation),
            ("Cosine", alike.cosine),
            ("Correlation after whitening", alike.whitened_correlation),
            ("Cosine after whitening", alike.whitened_cosine),
        )
    ]
    caption = f"Similarity of each pair of signatures.{excerpt(most, len(labels), 'candidates')}"
    return Figure(panels, caption, columns=2 if len(shown) <= 10 else 1)


def beer_law_figure(label: str, wavelength: np.ndarray, absorption: np.ndarray) -> Figure:
    """Transmittance exp(−γα) against its linearisation 1 − γα: the thesis's figure 1.5.

    `absorption`, α, is per ppm·m at each `wavelength` in µm.
    """
    peak = float(np.nanmax(absorption))
    spectra = []
    for depth, colour in zip(_PEAK_DEPTHS, PALETTE, strict=False):
        amount = float(f"{depth / peak:.2g}")
        name = f"{number(amount)} ppm·m"
        spectra += [
            Line(wavelength, np.exp(-amount * absorption), name, colour=colour),
            Line(wavelength, 1 - amount * absorption, style="dashed", colour=colour),
        ]
    depths = np.linspace(0, _PEAK_DEPTHS[-1])
    at_peak = [
        Line(depths / peak, np.exp(-depths), "Beer's law", colour=INK),
        Line(depths / peak, 1 - depths, "linearised", "dashed", GREY),
    ]
    y_label = "Transmittance (0 to 1)"
    panels = [
        LinePlot(spectra, WAVELENGTH, y_label, label, y_marks=[0]),
        LinePlot(at_peak, "Amount (ppm·m)", y_label, "At the strongest band", y_marks=[0]),
    ]
    caption = (
        "Beer's law (solid) against the linearisation that the linear methods assume (dashed). "
        f"At the strongest band of {label} the linear model overstates the absorption by a tenth "
        f"at {number(0.194 / peak, 2)} ppm·m."  # where γα / (1 − exp(−γα)) = 1.1
    )
    return Figure(panels, caption)


def beer_law(result: Result) -> Figure | None:
    """For the leading gas whose signature has an absolute scale."""
    if result.atmosphere is None:
        return None
    transmittance = result.atmosphere.transmittance
    for index in leading_chemicals(result, len(result.chemicals)):
        absorption = result.signatures[:, index] / np.where(
            transmittance > 0, transmittance, np.nan
        )
        source = result.provenance.chemicals[result.chemicals[index]]
        if source.quantitative and (absorption > 0).any():
            return beer_law_figure(result.labels[index], *spectral_line(result, absorption))
    return None


def roc_curves(*results: Result) -> Figure | None:
    """One run's curve for each gas, or each of several runs' curve for any gas."""
    curves: dict[str, Roc] = {}
    for name, result in zip(summary.run_names(results), results, strict=True):
        found = result_rocs(result)
        if len(results) == 1:
            curves = found
        elif found:
            curves[name] = found[ANY_GAS]
    if not curves:
        return None
    rates = np.concatenate([curve.false_alarm_rate for curve in curves.values()])
    least = min(float(rates[rates > 0].min()), 1e-3) / 2
    lines = [
        Line(*_on_log_axis(curve, least), f"{name} ({curve.area:.4f})")
        for name, curve in curves.items()
    ]
    plot = LinePlot(
        lines,
        "False-alarm rate (per gas-free pixel)",
        "Detection rate (per plume pixel)",
        log_x=True,
        x_range=(least, 1),
        y_range=(0, 1.02),
    )
    return Figure([plot], "ROC curves, with the area under each.")


def _on_log_axis(curve: Roc, least: float) -> tuple[np.ndarray, np.ndarray]:
    """Tied scores give a straight stretch, which a log axis must show bent, not flattered."""
    between = np.setdiff1d(np.geomspace(least, 1, 80), curve.false_alarm_rate)
    shown = curve.false_alarm_rate >= least
    false = np.r_[curve.false_alarm_rate[shown], between]
    filled = np.interp(between, curve.false_alarm_rate, curve.detection_rate)
    order = np.argsort(false, kind="stable")
    return false[order], np.r_[curve.detection_rate[shown], filled][order]
