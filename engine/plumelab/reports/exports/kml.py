"""KML 2.2, for Google Earth."""

import html
from collections.abc import Iterable
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement

import numpy as np

from plumelab.core.errors import PlumelabError
from plumelab.core.wording import printable
from plumelab.reports.colours import gas_colours
from plumelab.reports.exports.features import PlumeFeature, account, survey_of
from plumelab.results.result import Result

_UNNAMED = "#ffffff"


def write_kml(result: Result, path: Path) -> None:
    survey, colours = survey_of(result), gas_colours(result)
    if not survey.on_earth:
        raise PlumelabError(
            f"KML needs latitude and longitude, and {result.provenance.cube_name} has none. "
            "A GeoPackage (.gpkg) holds the outlines in the cube's own coordinates."
        )
    root = Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    document = _add(root, "Document")
    _add(document, "name", f"Plumes in {survey.about['cube']}")
    _add(document, "description", _as_html(account(survey)))
    for each in survey.features:
        _add_style(document, f"style-{each.id}", colours[each.gas] if each.gas else _UNNAMED)
    outlines, sources = _add(document, "Folder"), _add(document, "Folder")
    _add(outlines, "name", "outlines")
    _add(sources, "name", "sources")
    for each in survey.features:
        parts = _add(_placemark(outlines, each), "MultiGeometry")
        for rings in each.polygons:
            polygon = _add(parts, "Polygon")
            for place, ring in enumerate(rings):
                side = "innerBoundaryIs" if place else "outerBoundaryIs"
                _add(polygon, f"{side}/LinearRing/coordinates", _coordinates(ring))
        if each.source:
            _add(
                _placemark(sources, each),
                "Point/coordinates",
                _coordinates(np.array([each.source])),
            )
    ElementTree(root).write(path, "utf-8", xml_declaration=True)


def _add(parent: Element, tags: str, text: str = "") -> Element:
    for tag in tags.split("/"):
        parent = SubElement(parent, tag)
    parent.text = printable(text)
    return parent


def _as_html(lines: Iterable[str]) -> str:
    """Viewers read a description as HTML, so it is escaped once more than XML needs."""
    return "<br>".join(html.escape(line) for line in lines if line)


def _add_style(document: Element, name: str, colour: str) -> None:
    style, ink = SubElement(document, "Style", id=name), colour[5:7] + colour[3:5] + colour[1:3]
    _add(style, "IconStyle/color", f"ff{ink}")
    _add(style, "LineStyle/color", f"ff{ink}")
    _add(style, "PolyStyle/color", f"80{ink}")
    # The usual balloon would read the name and the data as HTML too.
    _add(style, "BalloonStyle/text", "$[description]")


def _placemark(folder: Element, feature: PlumeFeature) -> Element:
    mark, known = _add(folder, "Placemark"), feature.properties
    _add(mark, "name", feature.title)
    lines = (
        known.get("summary", feature.title),
        known.get("comment", ""),
        known.get("rate_note", ""),
    )
    changes = known.get("analyst_changes")
    marks = f"Analyst: {changes}" if changes else "", "Synthetic." * known["synthetic"]
    _add(mark, "description", _as_html((*lines, *marks)))
    _add(mark, "styleUrl", f"#style-{feature.id}")
    data = _add(mark, "ExtendedData")
    for name, value in known.items():
        if value not in (None, ""):
            _add(SubElement(data, "Data", name=printable(name)), "value", str(value))
    return mark


def _coordinates(points: np.ndarray) -> str:
    return " ".join(f"{x:.8f},{y:.8f}" for x, y in points.tolist())
