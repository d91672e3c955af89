"""Every figure of a result, as plain values. Only saving one imports matplotlib."""

from plumelab.reports.catalogue import Entry
from plumelab.reports.figures import curves, likeness, maps
from plumelab.reports.figures.saving import FIGURE_FORMATS, save_figure
from plumelab.reports.plots import Figure, FigureStyle, Line, LinePlot, Map, MapOutline, Matrix

__all__ = [
    "FIGURES",
    "FIGURE_FORMATS",
    "Figure",
    "FigureStyle",
    "Line",
    "LinePlot",
    "Map",
    "MapOutline",
    "Matrix",
    "save_figure",
]

FIGURES: dict[str, Entry[Figure]] = {
    "findings": Entry("Map of the findings", maps.findings),
    "amounts": Entry("Column-density maps", maps.amounts),
    "inclusion": Entry("Inclusion probability maps", maps.inclusion),
    "coefficients": Entry("Coefficient maps", maps.coefficients),
    "scores": Entry("Detector score maps", maps.scores),
    "thermal-contrast": Entry("Thermal-contrast map", maps.thermal_contrast),
    "scene": Entry("The scene and its background pixels", maps.scene),
    "errors": Entry("Map of errors against the truth", maps.errors),
    "comparison": Entry("Runs and truth side by side", maps.comparison, compares=True),
    "roc": Entry("ROC curves", likeness.roc_curves, compares=True),
    "similarity": Entry("Similarity of signatures", likeness.similarity_matrices),
    "beer-law": Entry("Beer's law against its linearisation", likeness.beer_law),
    "evidence": Entry("Evidence spectra", curves.evidence),
    "flux": Entry("Flow along each plume", curves.flux),
    "rejected": Entry("Map of the candidates that are not gas", maps.rejected),
    "rejected-spectra": Entry("Spectra of the candidates that are not gas", curves.rejected),
    "traces": Entry("Traces", curves.traces),
    "curves": Entry("BIC and other curves", curves.curves),
    "signatures": Entry("Signatures", curves.signatures),
    "background": Entry("Background and atmosphere", curves.background),
}
