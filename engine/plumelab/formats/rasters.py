"""Opening any image, by what it holds rather than by its name."""

from pathlib import Path

from plumelab.core.errors import PlumelabError
from plumelab.core.files import StrPath
from plumelab.formats import envi
from plumelab.formats.raster import Raster
from plumelab.formats.reading import existing_file, first_bytes, reading
from plumelab.model.cube import OpenOptions

__all__ = ["RASTER_SUFFIXES", "Raster", "open_raster", "raster_files"]

# For file dialogs and for listing folders. ENVI data files are found through their headers.
RASTER_SUFFIXES = (
    *(".hdr", ".h5", ".hdf5", ".he5", ".nc", ".nc4", ".hdf", ".mat", ".npy", ".npz"),
    *(".tif", ".tiff", ".png", ".jpg", ".jpeg", ".bmp"),
)
_HDF5 = b"\x89HDF\r\n\x1a\n"
_DRIVERS = {
    "GTiff": (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"),
    "PNG": (b"\x89PNG\r\n",),
    "JPEG": (b"\xff\xd8\xff",),
}


def open_raster(path: StrPath, options: OpenOptions | None = None, *, mask: bool = False) -> Raster:
    """Open an image lazily, with or without wavelengths.

    `options.array` names the array to read. Several two-dimensional arrays, separated by commas,
    become one band each. With `mask`, a two-dimensional array is preferred to a cube beside it.
    """
    path, options = existing_file(path).absolute(), options or OpenOptions()
    suffix = path.suffix.lower()
    # Raw ENVI data may begin with any bytes, so a header counts for more than they do.
    if suffix == ".hdr" or (suffix not in RASTER_SUFFIXES and envi.find_header(path)):
        raster = envi.open_envi(path)
    else:
        raster = _open_by_content(path, options, mask)
    if not raster.georeference and (geo := envi.beside(path, [f"{path.stem}.geo.hdr"])):
        from plumelab.formats.sidecars import geolocated

        return geolocated(raster, geo[0])
    return raster


def raster_files(folder: StrPath) -> list[Path]:
    """A folder's images in order of name, one path each: an ENVI image is its header."""
    with reading(folder, "a folder"):
        files = sorted(
            each
            for each in Path(folder).iterdir()
            if each.suffix.lower() in RASTER_SUFFIXES and each.name[0] != "." and not each.is_dir()
        )
    pictures = {
        name
        for each in files
        if each.suffix.lower() in (".tif", ".tiff")
        for name in (each.name, each.stem)
    }
    return [each for each in files if each.suffix.lower() != ".hdr" or each.stem not in pictures]


def _open_by_content(path: Path, options: OpenOptions, mask: bool) -> Raster:
    # Each format is imported on demand, since their libraries are slow to load.
    start = first_bytes(path, 2056)
    if any(start.startswith(_HDF5, at) for at in (0, 512, 1024, 2048)):
        from plumelab.formats.hdf5_cube import open_hdf5_raster

        return open_hdf5_raster(path, options, mask)
    if start.startswith(b"MATLAB"):
        from plumelab.formats.matlab import open_matlab

        return open_matlab(path, options, mask)
    if start.startswith((b"\x93NUMPY", b"PK\x03\x04")):
        from plumelab.formats.numpy_file import open_numpy

        return open_numpy(path, options, mask)
    if start.startswith((b"CDF\x01", b"CDF\x02")):
        from plumelab.formats.netcdf3 import open_netcdf3

        return open_netcdf3(path, options, mask)
    if start.startswith(b"\x0e\x03\x13\x01"):
        from plumelab.formats.modis import open_modis

        return open_modis(path, options)
    drivers = [driver for driver, marks in _DRIVERS.items() if start.startswith(marks)]
    if drivers or (start.startswith(b"BM") and path.suffix.lower() == ".bmp"):
        from plumelab.formats.geotiff import open_picture

        return open_picture(path, drivers[0] if drivers else "BMP")
    raise PlumelabError(
        f"{path} is not an image in a known format (ENVI, HDF5, netCDF, MATLAB, NumPy, GeoTIFF, "
        f"PNG, JPEG, MODIS HDF4). Raw data needs its ENVI header, {path.stem}.hdr, beside it."
    )
