"""Small files for the tests, written without Plumelab's own writers."""

import struct

import numpy as np

MICRONS = np.linspace(8.0, 12.0, 21)
WAVENUMBER = np.arange(700.0, 1400.0, 0.5)
# Base 10 per ppm·m, with a baseline that dips below zero as measured ones do.
ABSORBANCE = 2e-3 * np.exp(-(((WAVENUMBER - 950) / 12) ** 2)) + 1e-7 * np.sin(WAVENUMBER)
PEAK = (950.0, np.log(10) * ABSORBANCE.max())
TYPE_CODES = {"u1": 1, "i2": 2, "i4": 3, "f4": 4, "f8": 5, "u2": 12, "u4": 13, "i8": 14, "u8": 15}


def black_body(microns, kelvin):
    metres, h, c, k = np.asarray(microns) * 1e-6, 6.62607015e-34, 299792458.0, 1.380649e-23
    return 2 * h * c**2 / metres**5 / np.expm1(h * c / (metres * k * kelvin)) * 1e-6


def radiance(rows=5, cols=7, microns=MICRONS, kelvin=300.0, seed=0):
    rng = np.random.default_rng(seed)
    ground = black_body(microns, kelvin + rng.normal(0, 3, (rows, cols, 1)))
    return (ground * rng.uniform(0.95, 0.98, len(microns))).astype("f4")


def listed(values):
    return "{" + ", ".join(map(str, np.asarray(values).tolist())) + "}"


def envi(folder, values, fields=None, *, header="x.hdr", data="x.img", interleave="bil"):
    """`fields` add to the usual ones, or remove those set to None."""
    rows, cols, bands = values.shape
    fields = {
        "samples": cols,
        "lines": rows,
        "bands": bands,
        "data type": TYPE_CODES[values.dtype.str[1:]],
        "interleave": interleave,
        "byte order": int(values.dtype.str[0] == ">"),
        "wavelength units": "Micrometers",
        "wavelength": listed(MICRONS),
    } | (fields or {})
    lines = [f"{key} = {value}" for key, value in fields.items() if value is not None]
    (folder / header).write_text("\n".join(["ENVI", *lines, ""]), encoding="utf-8")
    order = {"bsq": (2, 0, 1), "bil": (0, 2, 1), "bip": (0, 1, 2)}[interleave.lower()]
    padding = bytes(int(fields.get("header offset", 0)))
    (folder / data).write_bytes(padding + values.transpose(order).tobytes())
    return folder / header


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def table(axis=WAVENUMBER, values=ABSORBANCE, row="{:.6f}\t{:.6e}"):
    return "".join(row.format(*pair) + "\n" for pair in zip(axis, values, strict=True))


def pnnl_text(scale=1.0):
    return table(WAVENUMBER[::-1], scale * ABSORBANCE[::-1])


def spc(values=ABSORBANCE, first=WAVENUMBER[0], last=WAVENUMBER[-1]):
    """Descending, in floating point, as PNNL's are."""
    head = struct.pack("<BBBbIddIBB", 0, 0x4B, 0, -128, len(values), last, first, 1, 1, 2)
    return head.ljust(512, b"\0") + bytes(32) + values[::-1].astype("<f4").tobytes()


def jcamp(values=ABSORBANCE, factor=1e-10, axis=WAVENUMBER, **labels):
    labels = {
        "TITLE": "Ethanol",
        "JCAMP-DX": "4.24",
        "DATA TYPE": "INFRARED SPECTRUM",
        "ORIGIN": "NIST",
        "XUNITS": "cm-1",
        "YUNITS": "(micromol/mol)-1m-1 (base 10)",
        "YFACTOR": factor,
        "DELTAX": 0.52,  # wrong, as in real files
        "FIRSTX": axis[0],
        "LASTX": axis[-1],
        "NPOINTS": len(values),
    } | labels
    counts = np.rint(values / factor).astype(int)
    lines = [
        f"{axis[at]:.2f}" + "".join(f"{count: d}" for count in counts[at : at + 6])
        for at in range(0, len(counts), 6)
    ]
    head = [f"##{label}={value}" for label, value in labels.items()]
    return "\n".join([*head, "##XYDATA=(X++(Y..Y))", *lines, "##END=", ""])


def hitran(sections, first, last, kelvin=296.0, torr=760.0, molecule="C2H6O", name="Ethanol"):
    head = (
        f"{molecule:>20}{first:10.4f}{last:10.4f}{len(sections):7d}{kelvin:7.2f}{torr:6.1f}"
        f"{max(sections):10.3E}0.112{name:>15}     N2 88"
    )
    padded = [*sections, *[0.0] * (-len(sections) % 10)]
    lines = [
        "".join(f"{v:10.3E}" for v in padded[at : at + 10]) for at in range(0, len(padded), 10)
    ]
    return "\n".join([head, *lines, ""])
