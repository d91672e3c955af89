import pickle
import subprocess
import sys

import h5py
import numpy as np
import pytest
import scipy.io
from numpy.testing import assert_allclose, assert_array_equal

from plumelab.core.errors import ChoiceNeeded, PlumelabError
from plumelab.formats.cubes import open_cube
from plumelab.formats.hdf5 import open_hdf5
from plumelab.formats.rasters import open_raster
from tests.formats.samples import MICRONS, radiance

VALUES = radiance()
SQUARE = radiance(6, 6)


def hdf5(path, arrays, attributes=None, **storage):
    with h5py.File(path, "w") as file:
        for name, values in arrays.items():
            file.create_dataset(name, data=values, **(storage if np.ndim(values) > 2 else {}))
        for name, entries in (attributes or {}).items():
            file[name].attrs.update(entries)
    return path


def assert_holds(cube, values=VALUES):
    assert_allclose(cube.bands.wavelength, MICRONS, rtol=1e-6)
    copy = pickle.dumps(cube)
    assert values[-1, -1, :4].tobytes() not in copy
    cube = pickle.loads(copy)
    assert_allclose(cube.read(), values, rtol=1e-6)
    for part in [
        (slice(1, None, 2), slice(None, None, -3), slice(2, 9, 3)),
        (slice(2, 2), slice(None), slice(None)),
    ]:
        assert_allclose(cube.read(*part), values[part], rtol=1e-6)


@pytest.mark.parametrize("storage", [{}, {"compression": "gzip"}], ids=["plain", "compressed"])
def test_hytes(tmp_path, storage):
    smile = MICRONS + np.linspace(-0.02, 0.02, 7)[:, None]
    arrays = {"radiance_data": VALUES, "wave_matrix": smile, "other": np.zeros((5, 7, 30))}
    cube = open_cube(hdf5(tmp_path / "line.hdf5", arrays, **storage))
    assert_holds(cube)
    assert any("0.10 of a band" in note for note in cube.notes)


def test_tall_compressed_chunks(tmp_path):
    values = np.resize(VALUES, (900, 450, 21))
    arrays = {"radiance": values, "wavelength": MICRONS}
    cube = open_cube(hdf5(tmp_path / "x.h5", arrays, chunks=(300, 64, 7), compression="lzf"))
    assert cube.source.cached_bytes
    assert_holds(cube, values)


def test_emit(tmp_path):
    stored = VALUES / 40
    stored[2, 3] = -9999
    arrays = {
        "reflectance": stored,
        "obs": np.ones((50, 70, 21)),
        "sensor_band_parameters/wavelengths": MICRONS * 100,
        "sensor_band_parameters/fwhm": np.full(21, 8.5),
        "sensor_band_parameters/good_wavelengths": (np.arange(21) != 4).astype("u1"),
        "location/lat": np.ones((5, 7)),
    }
    attributes = {
        "reflectance": {"_FillValue": np.float32(-9999), "units": "unitless"},
        "sensor_band_parameters/wavelengths": {"units": "nm"},
    }
    cube = open_cube(hdf5(tmp_path / "emit.nc", arrays, attributes))
    assert_array_equal(cube.read(), np.where(stored < 0, np.nan, stored))
    assert_allclose(cube.bands.wavelength, MICRONS / 10)
    assert_allclose(cube.bands.fwhm, 0.0085)
    assert (cube.thermal, cube.bad_bands) == (False, (4,))


def test_neon(tmp_path):
    counts = (VALUES * 300).astype("i2")
    counts[0, 0] = -9999
    top = "SITE/Reflectance"
    arrays = {
        f"{top}/Reflectance_Data": counts,
        f"{top}/Metadata/Spectral_Data/Wavelength": np.linspace(380, 2500, 21),
        f"{top}/Metadata/Coordinate_System/EPSG Code": "32611",
        f"{top}/Metadata/Coordinate_System/Map_Info": "UTM, 1, 1, 257000, 4112000, 1, 1, 11, North",
    }
    scaling = {f"{top}/Reflectance_Data": {"Scale_Factor": 1e4, "Data_Ignore_Value": -9999.0}}
    cube = open_cube(hdf5(tmp_path / "neon.h5", arrays, scaling))
    assert_allclose(cube.read(), np.where(counts < 0, np.nan, counts / 1e4), rtol=1e-6)
    assert cube.georeference.transform == (1, 0, 257000, 0, -1, 4112000)
    assert cube.georeference.crs == "EPSG:32611"


@pytest.mark.parametrize("storage", [{}, {"chunks": True}], ids=["plain", "chunked"])
@pytest.mark.parametrize("axis", [0, 1, 2])
def test_wavelengths_tell_the_band_axis(tmp_path, axis, storage):
    arrays = {"scan/data": np.moveaxis(VALUES, 2, axis)[None], "scan/wl": MICRONS[:, None]}
    assert_holds(open_cube(hdf5(tmp_path / "x.h5", arrays, **storage)))


def test_real_choices_name_their_option(tmp_path):
    values = radiance(21, 4)
    arrays = {"first": values, "second": values * 1.01}
    path = hdf5(tmp_path / "x.h5", arrays, {"/": {"wavelength": MICRONS}})
    with pytest.raises(ChoiceNeeded, match=r"--array \(one of: first, second\)"):
        open_cube(path)
    with pytest.raises(ChoiceNeeded, match=r"--band-axis \(one of: 0, 2\)"):
        open_cube(path, array="/first")
    assert_holds(open_cube(path, array="first", band_axis=2), values)


def test_netcdf4(tmp_path):
    counts = np.rint((VALUES - 5) / 0.001).astype("i2")
    counts[1, 1, 1] = -1
    with h5py.File(tmp_path / "x.nc", "w") as file:
        data = file.create_dataset("L", data=counts.transpose(2, 0, 1), compression="gzip")
        data.attrs.update(scale_factor=0.001, add_offset=5.0, _FillValue=np.int16(-1))
        axes = {"wavelength": MICRONS, "lat": 40 - np.arange(5) / 2, "lon": 10 + np.arange(7) / 2}
        for dimension, (name, values) in zip(data.dims, axes.items(), strict=True):
            file.create_dataset(name, data=values).make_scale(name)
            dimension.attach_scale(file[name])
    cube = open_cube(tmp_path / "x.nc")
    assert_holds(cube, np.where(counts == -1, np.nan, counts * 0.001 + 5))
    assert cube.georeference.transform == (0.5, 0, 9.75, 0, -0.5, 40.25)


def test_classic_netcdf(tmp_path):
    with scipy.io.netcdf_file(tmp_path / "x.nc", "w") as file:
        for name, size in zip(("row", "col", "band"), VALUES.shape, strict=True):
            file.createDimension(name, size)
        file.createVariable("rad", "f", ("band", "row", "col"))[:] = VALUES.transpose(2, 0, 1)
        file.createVariable("wavelength", "d", ("band",))[:] = MICRONS
    assert_holds(open_cube(tmp_path / "x.nc"))


def test_a_variable_for_each_band(tmp_path):
    arrays = {
        "lines": np.arange(2),
        "rtoa_b1": np.array([[0, 1000], [2000, -5]], "i2"),
        "tmpr_b14": np.array([[30000, 33000], [0, 29000]], "u2").view("i2"),
    }
    attributes = {
        "rtoa_b1": {"scaling": 1e-4, "_FillValue": 0},
        "tmpr_b14": {"scaling": 0.01, "_FillValue": 0},
    }
    path = hdf5(tmp_path / "x.nc", arrays, attributes)
    raster = open_raster(path)
    assert raster.band_names == ("rtoa_b1", "tmpr_b14")
    expected = [[[np.nan, 300], [0.1, 330]], [[0.2, np.nan], [-5e-4, 290]]]
    assert_allclose(raster.read(), expected, rtol=1e-6)


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("nested", [False, True])
def test_matlab_5(tmp_path, compressed, nested):
    arrays = {"anything": SQUARE, "map": np.eye(6), "lambda": MICRONS, "title": "a scene"}
    scipy.io.savemat(
        tmp_path / "x.mat", {"s": arrays} if nested else arrays, do_compression=compressed
    )
    assert_holds(open_cube(tmp_path / "x.mat"), SQUARE)


@pytest.mark.parametrize("storage", [{}, {"compression": "gzip"}], ids=["plain", "compressed"])
def test_matlab_7_3_has_its_axes_reversed(tmp_path, storage):
    with h5py.File(tmp_path / "x.mat", "w", userblock_size=512) as file:
        file.create_dataset("hsi", data=SQUARE.T, **storage)
        file["wavelengths"] = MICRONS[None]
    with (tmp_path / "x.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")
    assert_holds(open_cube(tmp_path / "x.mat"), SQUARE)


@pytest.mark.parametrize("order", ["C", "F"])
def test_npy(tmp_path, order):
    np.save(tmp_path / "x.npy", np.asarray(VALUES, order=order))
    with pytest.raises(ChoiceNeeded, match="--band-axis"):
        open_cube(tmp_path / "x.npy", wavelengths="8:12")
    assert_holds(open_cube(tmp_path / "x.npy", wavelengths="8:12", band_axis=2))
    np.savetxt(tmp_path / "bands.txt", MICRONS)
    assert_holds(open_cube(tmp_path / "x.npy", wavelengths=str(tmp_path / "bands.txt")))


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz(tmp_path, save, order):
    save(tmp_path / "x.npz", wavelength=MICRONS, cube=np.asarray(VALUES, order=order), notes={})
    assert_holds(open_cube(tmp_path / "x.npz"))


def test_pickles_are_never_loaded(tmp_path):
    np.save(tmp_path / "x.npy", np.empty((2, 2, 2), object))
    with pytest.raises(PlumelabError, match="pickled"):
        open_cube(tmp_path / "x.npy")


@pytest.mark.parametrize("way", ["link", "storage", "virtual"])
def test_hdf5_never_leads_to_another_file(tmp_path, way):
    other = str(hdf5(tmp_path / "other.h5", {"radiance": VALUES}))
    with h5py.File(tmp_path / "x.h5", "w") as file:
        if way == "link":
            file["a/b"] = h5py.ExternalLink(other, "radiance")
        elif way == "storage":
            file.create_dataset("a/b", (4,), "u1", external=[(other, 0, 4)])
        else:
            layout = h5py.VirtualLayout(VALUES.shape, "f4")
            layout[:] = h5py.VirtualSource(other, "radiance", VALUES.shape)
            file.create_virtual_dataset("a/b", layout)
    with pytest.raises(PlumelabError, match="a/b points to another"), open_hdf5(tmp_path / "x.h5"):
        pass


def test_a_damaged_table_of_strings_is_an_error_not_a_hang(tmp_path):
    arrays = {"radiance": VALUES, "wavelength": MICRONS}
    path = hdf5(tmp_path / "µ.h5", arrays, {"radiance": {"units": "W/m2/sr/um"}})
    content = bytearray(path.read_bytes())
    first_entry = content.index(b"GCOL") + 16
    content[first_entry : first_entry + 16] = bytes(16)
    path.write_bytes(content)
    # In another process, since nothing can interrupt the HDF5 library.
    script = """
import sys, plumelab
from plumelab.formats import hdf5_trial
hdf5_trial._PATIENCE = 2
for path in sys.argv[1:]:
    try:
        print(plumelab.open_cube(path).shape)
    except plumelab.PlumelabError as error:
        print(error)
"""
    command = [sys.executable, "-c", script, path, hdf5(tmp_path / "sound.h5", arrays)]
    damaged, sound = subprocess.check_output(command, timeout=60).decode().splitlines()
    assert "µ.h5 as an HDF5 cube: it is damaged" in damaged
    assert sound == str(VALUES.shape)


@pytest.mark.parametrize("layout", ["earliest", "latest"])
def test_a_file_that_another_program_has_locked(tmp_path, layout):
    with h5py.File(path := tmp_path / "x.h5", "w", libver=layout) as file:
        file.create_dataset("radiance", data=VALUES, compression="gzip")
        file["wavelength"] = MICRONS
    script = "import sys, h5py; file = h5py.File(sys.argv[1], 'r+'); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", script, path], **pipes) as other:
        other.stdout.readline()
        if layout == "earliest":
            assert_array_equal(open_cube(path).read(), VALUES)
        else:  # which records in the file that it is being written
            with pytest.raises(PlumelabError, match="another program has it open for writing"):
                open_cube(path)


@pytest.mark.parametrize("stored", [bytes, np.bytes_])
def test_latin_1_attributes(tmp_path, stored):
    units = {"radiance": {"units": stored("µW/cm²/sr/µm".encode("latin-1"))}}
    path = hdf5(tmp_path / "x.h5", {"radiance": 100 * VALUES, "wavelength": MICRONS}, units)
    assert open_raster(path).value_unit == "µW/cm²/sr/µm"


def test_absurd_hdf5_is_refused(tmp_path):
    with h5py.File(tmp_path / "x.h5", "w") as file:
        file.create_dataset("radiance", (10**7, 10**7, 21), "f4", chunks=(4, 4, 21))
        file["wavelength"] = MICRONS
    with pytest.raises(PlumelabError, match="10,000,000 rows"):
        open_cube(tmp_path / "x.h5")


@pytest.mark.parametrize("name", ["x.h5", "x.mat", "x.npy", "x.npz"])
def test_truncated(tmp_path, name):
    path, arrays = tmp_path / name, {"radiance": SQUARE, "wavelength": MICRONS}
    {
        "x.h5": lambda: hdf5(path, arrays),
        "x.mat": lambda: scipy.io.savemat(path, arrays),
        "x.npy": lambda: np.save(path, SQUARE),
        "x.npz": lambda: np.savez(path, **arrays),
    }[name]()
    path.write_bytes(path.read_bytes()[:-1000])
    with pytest.raises(PlumelabError, match=name):
        open_cube(path, wavelengths="8:12")


def test_matlab_with_an_unknown_element_type(tmp_path):
    scipy.io.savemat(path := tmp_path / "x.mat", {"cube": SQUARE})
    content = bytearray(path.read_bytes())
    content[-SQUARE.nbytes - 8] = 200
    path.write_bytes(content)
    with pytest.raises(PlumelabError, match="damaged"):
        open_cube(path)


def test_modis(tmp_path):
    sd = pytest.importorskip("pyhdf.SD")
    file = sd.SD(str(tmp_path / "x.hdf"), sd.SDC.WRITE | sd.SDC.CREATE)
    counts = np.arange(2 * 3 * 4, dtype="u2").reshape(2, 3, 4) + 1000
    counts[1, 0, 0] = 65533
    for name, bands, kind in [
        ("EV_1KM_RefSB", "13lo,26", "reflectance"),
        ("EV_1KM_Emissive", "20,31", "radiance"),
    ]:
        dataset = file.create(name, sd.SDC.UINT16, counts.shape)
        dataset[:] = counts
        dataset.band_names = bands
        setattr(dataset, f"{kind}_scales", [0.5, 0.25])
        setattr(dataset, f"{kind}_offsets", [100.0, 200.0])
    file.end()
    first, second = (counts[0] - 100) * 0.5, (counts[1] - 200) * 0.25
    second[0, 0] = np.nan
    raster = pickle.loads(pickle.dumps(open_raster(tmp_path / "x.hdf")))
    assert raster.band_names == ("13lo", "20", "26", "31")
    assert_allclose(raster.read(), np.dstack([first, first, second, second]))
    assert_allclose(raster.read(slice(1, 3), slice(1, 4, 2), slice(3, 4))[..., 0], second[1:, 1::2])
