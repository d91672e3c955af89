"""HITRAN absorption cross-sections (.xsc): a fixed-width header, then cm²/molecule."""

import re
from contextlib import suppress
from pathlib import Path

import numpy as np

from plumelab.formats.absorption_units import MOLECULES_PER_PPM_M
from plumelab.formats.reading import read_text
from plumelab.formats.spectrum import Facts, Spectrum, make_spectrum, valid_cas
from plumelab.model.synonyms import known_gas

# Fields are ten wide, so a minus sign can touch the number before it. A pattern that begins with
# the sign itself is searched for several times faster.
_TOUCHING = re.compile(r"-(?<=\d-)(?=\d?\.)")
_NAME_WIDTH = 15


def read_hitran(path: Path) -> list[Spectrum]:
    return parse_hitran(read_text(path))


def parse_hitran(text: str) -> list[Spectrum]:
    """Older files hold several ranges and temperatures, each under its own header."""
    lines = [line for line in text.splitlines() if line.strip()]
    starts = [at for at, line in enumerate(lines) if at == 0 or _is_header(line)]
    ends = [*starts[1:], len(lines)]
    if not lines:
        raise ValueError("it is blank")
    return [_spectrum(lines[a], lines[a + 1 : b]) for a, b in zip(starts, ends, strict=True)]


def _is_header(line: str) -> bool:
    return bool(line[:20].strip(" 0123456789.+-Ee\t"))


def is_hitran(start: str) -> bool:
    """Whether a file that starts so holds cross-sections, whatever it is called."""
    header = start.lstrip("\r\n").partition("\n")[0]
    try:
        first, last, count, kelvin, _ = _conditions(header)
    except ValueError:
        return False
    return _is_header(header) and 0 < first < last and count > 1 and 0 < kelvin < 5000


def _conditions(header: str) -> tuple[float, float, int, float, float]:
    """The first and last wavenumbers, the number of points, kelvin and torr."""
    with suppress(ValueError):  # LBLRTM's own layout, in millibars unless it says torr
        first, last, count = float(header[10:20]), float(header[20:30]), int(header[30:40])
        torr = float(header[50:60]) * (1 if "TORR" in header.upper() else 760 / 1013.25)
        return first, last, count, float(header[40:50]), round(torr, 1)
    try:
        first, last = float(header[20:30]), float(header[30:40])
        torr = float(header[54:60].strip() or 0)
        return first, last, int(header[40:47]), float(header[47:54]), torr
    except ValueError:
        raise ValueError(f"{header[:60]!r} is not a HITRAN cross-section header") from None


def _spectrum(header: str, lines: list[str]) -> Spectrum:
    first, last, count, kelvin, torr = _conditions(header)
    values = np.array(_TOUCHING.sub(" -", " ".join(lines)).split(), float)
    # The last line may be padded with zeros.
    if not 0 < count <= len(values) < count + 10:
        raise ValueError(f"it has {len(values)} values, but its header says {count}")
    if not re.search(r"[eE][-+]\d\d+\s*$|^0\.?0*$", ending := lines[-1].split()[-1]):
        raise ValueError(f"its last value, {ending[:20]!r}, is cut short")
    molecule, name = header[:20].strip(), header[75:90].strip()
    if re.fullmatch(r" *\d+\.\d+", header[10:20]):
        molecule, name = header[:10].strip(), ""
    cas, known = valid_cas(name), known_gas(molecule)
    if cas or not name:
        name = molecule
    elif len(name) == _NAME_WIDTH and not known_gas(name):
        # The field cuts long names, which would make one chemical of several.
        name = molecule if known else f"{name} ({molecule})"
    facts = Facts(
        origin="HITRAN",
        name=name,
        formula=molecule,
        cas=cas or (known.cas if known else ""),
        celsius=round(kelvin - 273.15, 2) if np.isfinite(kelvin) else None,
        torr=torr if np.isfinite(torr) else None,
    )
    axis = np.linspace(first, last, count)
    return make_spectrum(facts, axis, "cm-1", values[:count], MOLECULES_PER_PPM_M)
