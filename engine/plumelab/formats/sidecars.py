"""Small text files beside a picture that say where it is or what its bands are."""

import html
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from plumelab.core.errors import PlumelabError
from plumelab.formats import envi
from plumelab.formats.band_response import header_widths, line_shape_in
from plumelab.formats.envi_header import read_header
from plumelab.formats.raster import Raster
from plumelab.formats.reading import read_text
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
    if not transform:
        return raster
    return replace(raster, georeference=Georeference(transform, crs), files=(*raster.files, *used))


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
