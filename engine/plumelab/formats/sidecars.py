"""Files beside an image that say where it is or what its bands are."""

import html
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from plumelab.core.errors import PlumelabError
from plumelab.formats import envi
from plumelab.formats.band_response import header_widths, line_shape_in
from plumelab.formats.envi_header import read_header
from plumelab.formats.geolocation import from_lonlat
from plumelab.formats.raster import Raster
from plumelab.formats.reading import read_text
from plumelab.formats.sources import MappedSource
from plumelab.formats.variables import numbers_in
from plumelab.model.cube import Georeference


def completed(raster: Raster) -> Raster:
    """`raster` with what its own file lacks. A sidecar that cannot be used is noted."""
    path = raster.files[0]
    for lacking, complete in ((not raster.georeference, _placed), (raster.centres is None, _tuned)):
        try:
            raster = complete(raster, path) if lacking else raster
        except (PlumelabError, ValueError, OSError) as error:
            raster = replace(
                raster, notes=(*raster.notes, f"A file beside it is not used: {error}")
            )
    return raster


def _six_numbers(text: str, path: Path) -> list[float]:
    numbers = numbers_in(text)
    if numbers is None or len(numbers) != 6 or not np.isfinite(numbers).all():
        raise ValueError(f"{path.name} does not give the six numbers of a map transform.")
    return numbers.tolist()


def _placed(raster: Raster, path: Path) -> Raster:
    """From a world file, which places the centre of the first pixel, or GDAL's .aux.xml."""
    suffix = path.suffix.lower()
    worlds = (f"{suffix[:2]}{suffix[-1:]}w", f"{suffix}w", ".wld")
    transform, crs, used = None, "", []
    for world in envi.beside(path, (path.stem + each for each in worlds))[:1]:
        a, d, b, e, x, y = _six_numbers(read_text(world).replace(",", "."), world)
        transform, used = (a, b, x - (a + b) / 2, d, e, y - (d + e) / 2), [world]
    for extra in envi.beside(path, [f"{path.name}.aux.xml", f"{path.stem}.prj"]):
        text = read_text(extra)
        used.append(extra)
        if found := re.search(r"<GeoTransform>([^<]*)", text):
            c, a, b, f, d, e = _six_numbers(found[1], extra)
            transform = a, b, c, d, e, f
        if found := re.search(r"<SRS[^<>]*>([^<]*)|\A\s*((?:PROJ|GEOG)[^<]*)", text):
            crs = html.unescape(found[1] or found[2] or "").strip()
        if "<GCPList" in text and not transform:
            raise ValueError(f"the control points in {extra.name} are not read.")
    if not transform:
        return _placed_by_header(raster, path)
    return replace(raster, georeference=Georeference(transform, crs), files=(*raster.files, *used))


def _placed_by_header(raster: Raster, path: Path) -> Raster:
    header = read_header(found) if (found := envi.find_header(path)) else None
    if not header or "tif" not in header.get("file type", "").lower():
        return raster
    place = envi.header_position(header, notes := list(raster.notes))
    return replace(raster, georeference=place, notes=tuple(notes))


def geolocated(raster: Raster, header: Path) -> Raster:
    """From HyTES's X.geo.hdr, whose first two bands are latitude and longitude."""
    notes = [*raster.notes]
    try:
        geo = envi.open_envi(header)
        if geo.shape[:2] != raster.shape[:2] or geo.shape[2] < 2:
            raise ValueError(f"its shape, {geo.shape}, does not suit the image's")
        names = [name[:3].lower() for name in geo.band_names]
        bands = map(names.index, ("lon", "lat")) if {"lon", "lat"} <= {*names} else (1, 0)
        assert isinstance(geo.source, MappedSource)
        # As stored, since float32 would round a longitude to a metre.
        layout = geo.source.layout
        stored = np.memmap(
            geo.source.path, layout.dtype, "r", geo.source.start, layout.stored_shape
        )
        longitude, latitude = (stored.transpose(layout.axes)[..., band] for band in bands)
        place = from_lonlat(np.asarray(longitude), np.asarray(latitude), notes)
    except (PlumelabError, ValueError, OSError) as error:
        return replace(raster, notes=(*notes, f"{header.name} is not used: {error}"))
    return replace(raster, georeference=place, notes=(*notes, f"Positions are from {header.name}."))


def _tuned(raster: Raster, path: Path) -> Raster:
    """ENVI keeps a TIFF's wavelengths in a header beside it."""
    if not (found := envi.find_header(path)):
        return raster
    header = read_header(found)
    if "tif" not in header.get("file type", "").lower():
        return raster
    centres, notes = header.numbers("wavelength"), list(raster.notes)
    line_shape = raster.line_shape or line_shape_in(header, notes)
    return replace(
        raster,
        notes=tuple(notes),
        centres=centres,
        widths=header_widths(header, centres),
        line_shape=line_shape,
        axis_unit=envi.stated_axis_unit(header),
        files=(*raster.files, found),
    )
