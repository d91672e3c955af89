"""Smoke segmentation by autologistic regression (Wolters and Dean).

Names load on first use, so that importing one part does not pay for the others.
"""

from importlib import import_module
from typing import Any

_MODULES = {
    "autologistic": "Autologistic all_states",
    "dataset": "LabelledImage labelled_images",
    "estimation": "Estimate bootstrap fit_likelihood fit_logistic fit_pseudolikelihood",
    "folder": "predict_folder",
    "graph": "Graph",
    "labels": "read_labels",
    "model": "Segmentation SmokeModel load_model",
    "report": "write_report",
    "scores": "Tally",
    "settings": "MaskCoding SmokeSettings",
    "simulate": "simulate_image write_example",
    "training": "fit score",
    "variants": "VARIANTS Variant",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
