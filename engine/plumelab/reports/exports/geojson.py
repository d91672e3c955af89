"""GeoJSON (RFC 7946)."""

from pathlib import Path
from typing import Any

import msgspec

from plumelab.core.wording import printable
from plumelab.reports.exports.features import Properties, survey_of
from plumelab.results.result import Result


def write_geojson(result: Result, path: Path) -> None:
    # msgspec writes NaN and infinity, which JSON lacks, as null.
    text = msgspec.json.encode(feature_collection(result), enc_hook=lambda value: value.tolist())
    path.write_bytes(text)


def feature_collection(result: Result) -> dict[str, Any]:
    """The outlines, then the sources."""
    survey = survey_of(result)

    def feature(number: int, properties: Properties, kind: str, coordinates: Any) -> dict[str, Any]:
        shape = {"type": kind, "coordinates": coordinates} if coordinates else None
        # The RFC has only degrees. A feature that is not on the Earth has no geometry.
        place = (
            {"geometry": shape} if survey.on_earth else {"geometry": None, "local_geometry": shape}
        )
        role = {"feature": "source" if kind == "Point" else "outline"}
        return {"type": "Feature", "id": number, **place, "properties": role | properties}

    last = max((each.id for each in survey.features), default=0)
    features = [
        feature(it.id, it.properties, "MultiPolygon", it.polygons) for it in survey.features
    ]
    features += [
        feature(last + it.id, it.properties, "Point", it.source)
        for it in survey.features
        if it.source
    ]
    about = survey.about | {"cube": printable(survey.about["cube"])}
    return {"type": "FeatureCollection", "plumelab": about, "features": features}
