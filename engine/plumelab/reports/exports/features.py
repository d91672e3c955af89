"""Plumes' outlines and sources as features for a GIS, whatever the format."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import msgspec
import numpy as np

from plumelab.formats.position import WGS84, to_map
from plumelab.model.findings import PlumeFinding
from plumelab.reports import summary
from plumelab.reports.geography import Geography
from plumelab.results.confusion import mixture_classes
from plumelab.results.result import Result

Polygon = list[np.ndarray]  # rings of (x, y), the outer one first and anticlockwise
Properties = dict[str, Any]

_DECIMALS = 8  # a millimetre, in degrees
_PACIFIC = "EPSG:3832"  # a map with no seam at 180°


class PlumeFeature(NamedTuple):
    id: int
    title: str
    gas: str  # the one that colours it, if any
    properties: Properties
    polygons: list[Polygon]
    source: tuple[float, float] | None  # x, y


@dataclass(frozen=True)
class FeatureCollection:
    features: list[PlumeFeature]
    on_earth: bool  # then x and y are longitude and latitude on WGS 84
    about: dict[str, Any]


def survey_of(result: Result) -> FeatureCollection:
    """A feature per plume or, from a method that works pixel by pixel, per mixture."""
    from rasterio.features import shapes

    geography = Geography.of(result)
    labels, features = _plumes(result, geography) if result.plumes else _mixtures(result)
    traced: dict[int, list[Polygon]] = defaultdict(list)
    # Pixels that touch only at a corner stay apart, since a ring may not touch itself.
    for shape, label in shapes(labels.astype(np.int32), labels > 0, connectivity=4):
        traced[int(label)].append([np.array(ring)[:, ::-1] - 0.5 for ring in shape["coordinates"]])
    run = {
        "method": summary.method_title(result),
        "synthetic": result.provenance.synthetic,
        "converged": result.converged,
    }
    features = [
        each._replace(
            properties=each.properties | run, polygons=_outline(traced[each.id], geography)
        )
        for each in features
    ]
    local = "the cube's own map coordinates, whose reference system is unknown"
    if not geography.place:
        local = "pixels: x is the column and y the row, from the image's top-left corner"
    about = {
        "version": result.provenance.version,
        "cube": result.provenance.cube_name,
        "coordinates": "longitude and latitude on WGS 84" if geography.on_earth else local,
        "summary": summary.headline(result),
        "cautions": summary.cautions(result),
        "analyst_changes": [edit.text for edit in result.edits],
        "other_gases": [each._asdict() for each in summary.coverage(result).said()],
    }
    return FeatureCollection(features, geography.on_earth, about)


def account(survey: FeatureCollection) -> list[str]:
    """What goes with the features, as lines of text: an empty layer is no all-clear."""
    about = survey.about
    lines = [about["summary"], *about["cautions"], f"Coordinates are {about['coordinates']}."]
    lines += [f"Analyst: {text}" for text in about["analyst_changes"]]
    for part in about["other_gases"]:
        lines += filter(None, (f"{part['title']}:", *part["lines"], part["note"]))
    return lines


def _plumes(result: Result, geography: Geography) -> tuple[np.ndarray, list[PlumeFeature]]:
    assert result.plume_id is not None
    return result.plume_id, [
        PlumeFeature(
            plume.id,
            summary.marked(summary.plume_name(plume), plume),
            next(iter(summary.plume_gases(plume)), ""),
            _properties(plume, result, geography),
            [],
            plume.source and tuple(_placed(np.array([plume.source]), geography)[0].tolist()),
        )
        for plume in result.plumes
    ]


def _properties(plume: PlumeFinding, result: Result, geography: Geography) -> Properties:
    gases, modelled = summary.plume_gases(plume), summary.modelled_names(result)
    emission = plume.emission
    properties = {
        "plume": plume.id,
        "plume_name": plume.name,
        "summary": summary.plume_summary(plume, result),
        "identified": plume.identified,
        "verdict": summary.verdict_of(plume),
        "reason": summary.reason_text(plume),
        "review": plume.status,
        "comment": plume.comment,
        "analyst_changes": "; ".join(plume.changes),
        "gases": summary.mixture_label(gases, modelled) if gases else None,
        "probability": summary.probability(plume),
        "area_pixels": plume.area,
        "area_m2": emission and emission.area,
        "heading_from_north": geography.bearing(plume.source, plume.heading),
        "source_note": plume.source_note,
        "wind_m_s": emission and emission.wind,
        "rate_note": " ".join(
            [summary.missing_text(plume), *(emission.notes if emission else ())]
        ).strip(),
        "signal_to_noise": plume.signal_to_noise,
        "temperature_k": plume.temperature,
        "source_temperature_k": plume.source_temperature,
        "temperature_basis": plume.temperature_basis,
        "contrast_k": plume.contrast,
    }
    # Flat, so that each figure is a column of the attribute table.
    for name in gases:
        figures = {}
        if amount := plume.amounts.get(name):
            figures = {
                f"{key}_ppm_m": value for key, value in msgspec.structs.asdict(amount).items()
            }
        if gas := emission and emission.gases.get(name):
            figures["mass_kg"] = gas.mass
            if rate := gas.rate:
                figures |= {"rate_kg_h": rate.value, "low_kg_h": rate.low, "high_kg_h": rate.high}
        properties |= {f"{name} {key}": value for key, value in figures.items()}
    return properties


def _mixtures(result: Result) -> tuple[np.ndarray, list[PlumeFeature]]:
    if summary.names_gases(result):
        mixtures, labels = mixture_classes(result.present, result.chemicals, result.alarms())
        labels += 1
    else:
        labels, mixtures = result.alarms().astype(np.uint8), ((),)
    modelled, areas = (
        summary.modelled_names(result),
        np.bincount(labels.ravel(), minlength=len(mixtures) + 1),
    )
    features = []
    for label, mixture in enumerate(mixtures, 1):
        gases = summary.mixture_label(mixture, modelled) if mixture else None
        properties = {"gases": gases, "area_pixels": int(areas[label])}
        if areas[label]:
            features.append(
                PlumeFeature(
                    label, gases or "Alarms", next(iter(mixture), ""), properties, [], None
                )
            )
    return labels, features


def _placed(points: np.ndarray, geography: Geography) -> np.ndarray:
    """(row, column) points as (x, y)."""
    if geography.on_earth:
        return np.transpose(geography.degrees(*points.T)).round(_DECIMALS)
    if geography.place:
        return np.transpose(to_map(geography.place, *points.T))
    return points[:, ::-1] + 0.5


def _outline(polygons: list[Polygon], geography: Geography) -> list[Polygon]:
    if not polygons:
        return []
    rings = [ring for polygon in polygons for ring in polygon]
    if geography.place and not geography.place.is_affine:
        rings = list(map(_every_corner, rings))  # a straight edge is not straight on the ground
    points = _placed(np.concatenate(rings), geography)
    placed = iter(np.split(points, np.cumsum(list(map(len, rings)))))
    polygons = [[next(placed) for _ in polygon] for polygon in polygons]
    if geography.on_earth and np.ptp(points[:, 0]) > 180:
        polygons = _cut(polygons)
    return [list(_wound(polygon)) for polygon in polygons]


def _every_corner(ring: np.ndarray) -> np.ndarray:
    edges = (np.linspace(a, b, round(abs(b - a).sum()), endpoint=False) for a, b in pairwise(ring))
    return np.concatenate([*edges, ring[-1:]])


def _cut(polygons: list[Polygon]) -> list[Polygon]:
    """At the antimeridian, as RFC 7946 asks. GDAL does it when it leaves a projection."""
    from rasterio.warp import transform, transform_geom

    rings = [
        [np.transpose(transform(WGS84, _PACIFIC, *ring.T)).tolist() for ring in polygon]
        for polygon in polygons
    ]
    moved = transform_geom(_PACIFIC, WGS84, {"type": "MultiPolygon", "coordinates": rings})
    parts = moved["coordinates"] if moved["type"] == "MultiPolygon" else [moved["coordinates"]]
    return [[np.round(ring, _DECIMALS) for ring in polygon] for polygon in parts]


def _wound(polygon: Polygon) -> Iterator[np.ndarray]:
    """The outer ring anticlockwise and holes clockwise."""
    for place, ring in enumerate(polygon):
        x, y = (ring - ring[0]).T
        anticlockwise = x[:-1] @ y[1:] > x[1:] @ y[:-1]
        yield ring if anticlockwise == (place == 0) else ring[::-1]
