"""Tables of where a result came from."""

from typing import get_type_hints

from plumelab.core.wording import number
from plumelab.methods.table import METHODS
from plumelab.model.cube import RADIANCE_UNIT
from plumelab.model.emission import RATE_SETTINGS
from plumelab.model.settings import Settings
from plumelab.reports import summary
from plumelab.reports.folders import file_name
from plumelab.reports.geography import Geography
from plumelab.reports.tables.table import Cell, Table
from plumelab.results.result import Result

_UNITS = {"wind": "m/s", "wind_error": "m/s", "pixel_size": "m", "plume_range": "m", "ifov": "mrad"}
_UNSET = dict.fromkeys(RATE_SETTINGS, "not given") | {"threads": "all cores"}
_ABOUT = {
    name: hint.__metadata__[-1]
    for name, hint in get_type_hints(Settings, include_extras=True).items()
    if hasattr(hint, "__metadata__")
}


def settings_used(result: Result) -> dict[str, object]:
    """The settings that the result's method reads, by name."""
    method = METHODS.get(result.settings.method)
    return {
        name: getattr(result.settings, name)
        for name, about in _ABOUT.items()
        if method is None or about.extra["group"] in method.setting_groups
    }


def settings_table(*results: Result) -> Table:
    used = [settings_used(result) for result in results]
    rows = [
        (about.title, *(_setting_text(name, each[name]) if name in each else None for each in used))
        for name, about in _ABOUT.items()
        if any(name in each for each in used)
    ]
    return Table("Settings", ("Setting", *summary.run_names(results)), rows)


def _setting_text(name: str, value: object) -> str:
    if value is None:
        return _UNSET.get(name, "from the data")
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, dict):
        return "; ".join(f"{key}: {each}" for key, each in value.items()) or "default"
    return f"{value:g} {_UNITS[name]}" if name in _UNITS else file_name(str(value))


def run_table(*results: Result) -> Table:
    facts = list(map(_facts, results, summary.cube_names(results)))
    rows = [(item, *(each[item] for each in facts)) for item in facts[0]]
    return Table("Runs" if len(results) > 1 else "Run", ("Item", *summary.run_names(results)), rows)


def _facts(result: Result, cube: str) -> dict[str, Cell]:
    provenance, air, wavelength = result.provenance, result.atmosphere, result.bands.wavelength
    rows, cols = result.analysed.shape
    unit = provenance.stored_unit or "no stated unit"
    if provenance.thermal and unit != RADIANCE_UNIT:
        unit += f", converted to {RADIANCE_UNIT}"
    return {
        "Cube": cube,
        "Rows × columns": f"{rows:,} × {cols:,}",
        "Coordinate system": Geography.of(result).system or "none",
        "Pixels analysed": f"{result.analysed.sum():,}",
        "Background pixels": f"{result.background_mask.sum():,}",
        "Bands used": f"{len(wavelength)}, {wavelength[0]:.2f} to {wavelength[-1]:.2f} µm",
        "Values": unit if provenance.thermal else f"{unit}; not thermal radiance",
        "Atmosphere": f"{air.source}; air at {air.air_temperature:.1f} K" if air else "none",
        "Candidate gases": f"{len(result.chemicals):,}",
        "Seed": str(result.settings.seed),
        "Plumelab version": provenance.version,
        "Started": provenance.started,
        "Duration": f"{number(provenance.seconds, 2)} s",
    }


def input_table(*results: Result, full_paths: bool = False) -> Table | None:
    records = [result.provenance for result in results]
    files = [file for each in records for file in (*each.cube_files, each.atmosphere_file) if file]
    name = str if full_paths else file_name
    rows = [(name(file.path), file.size, file.sha256) for file in dict.fromkeys(files)]
    return Table("Input files", ("File", "Bytes", "SHA-256"), rows) if rows else None


def source_table(*results: Result, full_paths: bool = False) -> Table | None:
    """The gases that were found come first, so that a report's excerpt holds them."""
    sources = [
        (index not in result.present.patches, name, result.provenance.chemicals[name])
        for result in results
        for index, name in enumerate(result.chemicals)
    ]
    rows = dict.fromkeys(
        (
            summary.gas_label(name, [name] if source.modelled else []),
            source.source + ("" if source.quantitative else " (arbitrary scale)"),
            (str if full_paths else file_name)(source.file.path) if source.file else "",
            source.file.sha256 if source.file else "",
        )
        for _, name, source in sorted(sources, key=lambda each: each[0])
    )
    return Table("Signatures", ("Gas", "Source", "File", "SHA-256"), list(rows)) if rows else None


def embedded_table(*results: Result) -> Table | None:
    rows = dict.fromkeys(
        (
            plume.name or str(place),
            plume.shape,
            plume.profile,
            "air + 5" if plume.temperature is None else f"{plume.temperature:.1f}",
            "; ".join(f"{name} {number(amount)}" for name, amount in plume.chemicals.items()),
        )
        for result in results
        for place, plume in enumerate(result.provenance.plumes, 1)
    )
    columns = "Plume", "Shape", "Profile", "Temperature (K)", "Peak amounts (ppm·m)"
    return Table("Simulated plumes embedded in the cube", columns, list(rows)) if rows else None
