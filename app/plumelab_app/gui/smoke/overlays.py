"""What can be drawn over an image."""

import numpy as np

from plumelab.smoke.labels import CLEAR, SMOKE, UNKNOWN
from plumelab.smoke.preview import CLEAR_COLOUR, ERROR_COLOURS, SMOKE_COLOUR, error_classes
from plumelab_app.gui.graphics.colouring import rgba
from plumelab_app.gui.graphics.drawings import Picture
from plumelab_app.gui.smoke.jobs import Maps

OVERLAYS = {
    "labels": "Labels",
    "prediction": "Prediction",
    "probability": "Probability",
    "pixel_probability": "Before smoothing",
    "errors": "Errors",
}
_WORDS = {CLEAR: "clear", SMOKE: "smoke", UNKNOWN: "unknown"}
Legend = list[tuple[str, str]]


def overlay(
    name: str, labels: np.ndarray, maps: Maps | None, opacity: int
) -> tuple[Picture, Legend]:
    if name == "labels" or maps is None:
        # Clear is paler, since it often covers most of the image.
        inks = {SMOKE: ("smoke", SMOKE_COLOUR, 1.0), CLEAR: ("clear", CLEAR_COLOUR, 0.5)}
        return _classes(labels, inks, opacity)
    if name == "prediction":
        inks = {SMOKE: ("smoke", SMOKE_COLOUR, 1.0), UNKNOWN: ("no data", "#8a9099", 1.0)}
        return _classes(maps.mask, inks, opacity)
    if name == "errors":
        inks = {
            number: (title, colour, 1.0 if title == "found" else 1.8)
            for number, (title, colour) in enumerate(ERROR_COLOURS.items(), 1)
        }
        return _classes(error_classes(labels, maps.mask), inks, opacity)
    return Picture(getattr(maps, name), (0, 1), "viridis", "P(smoke)"), []


def _classes(
    classes: np.ndarray, inks: dict[int, tuple[str, str, float]], opacity: int
) -> tuple[Picture, Legend]:
    table = np.zeros((256, 4), np.uint8)
    for value, (_, colour, strength) in inks.items():
        table[value] = rgba(colour, min(round(opacity * strength), 255))
    coloured = table.view(np.uint32)[classes].view(np.uint8)
    return Picture(coloured), [(title, colour) for title, colour, _ in inks.values()]


def describe_pixel(pixel: tuple[int, int], labels: np.ndarray, maps: Maps | None) -> str:
    text = f"({pixel[0]}, {pixel[1]}) labelled {_WORDS[int(labels[pixel])]}"
    if maps is None:
        return text
    if maps.mask[pixel] == UNKNOWN:
        return f"{text} · no data"
    chances = f"P {maps.probability[pixel]:.2f}, unsmoothed {maps.pixel_probability[pixel]:.2f}"
    return f"{text}, called {_WORDS[int(maps.mask[pixel])]} · {chances}"
