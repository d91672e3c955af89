"""GeoPackage 1.2: layers of outlines and sources, and tables of what else the run says."""

import sqlite3
import struct
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from plumelab.core.wording import printable
from plumelab.reports.exports.features import Polygon, account, survey_of
from plumelab.reports.tables import TABLES
from plumelab.results.result import Result

_DEGREES, _LOCAL = 4326, -1
_WGS84 = (
    'GEOGCS["WGS 84",DATUM["WGS_1984",SPHEROID["WGS 84",6378137,298.257223563]],'
    'PRIMEM["Greenwich",0],UNIT["degree",0.0174532925199433],AUTHORITY["EPSG","4326"]]'
)
_SCHEMA = """
PRAGMA application_id = 1196444487;
PRAGMA user_version = 10200;
PRAGMA journal_mode = OFF;
CREATE TABLE gpkg_spatial_ref_sys (
    srs_name TEXT NOT NULL, srs_id INTEGER NOT NULL PRIMARY KEY, organization TEXT NOT NULL,
    organization_coordsys_id INTEGER NOT NULL, definition TEXT NOT NULL, description TEXT);
CREATE TABLE gpkg_contents (
    table_name TEXT NOT NULL PRIMARY KEY, data_type TEXT NOT NULL, identifier TEXT UNIQUE,
    description TEXT DEFAULT '',
    last_change DATETIME NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ','now')),
    min_x DOUBLE, min_y DOUBLE, max_x DOUBLE, max_y DOUBLE,
    srs_id INTEGER REFERENCES gpkg_spatial_ref_sys(srs_id));
CREATE TABLE gpkg_geometry_columns (
    table_name TEXT NOT NULL UNIQUE REFERENCES gpkg_contents(table_name),
    column_name TEXT NOT NULL, geometry_type_name TEXT NOT NULL,
    srs_id INTEGER NOT NULL REFERENCES gpkg_spatial_ref_sys(srs_id),
    z TINYINT NOT NULL, m TINYINT NOT NULL, PRIMARY KEY (table_name, column_name));
INSERT INTO gpkg_spatial_ref_sys VALUES
    ('Undefined Cartesian SRS', -1, 'NONE', -1, 'undefined', NULL),
    ('Undefined geographic SRS', 0, 'NONE', 0, 'undefined', NULL);
"""
_TYPES = {bool: "BOOLEAN", int: "INTEGER", str: "TEXT", bytes: "BLOB"}


def write_geopackage(result: Result, path: Path) -> None:
    survey = survey_of(result)
    system = _DEGREES if survey.on_earth else _LOCAL
    head = struct.pack("<2sBBi", b"GP", 0, 1, system)
    layers = {
        ("outlines", "MULTIPOLYGON"): [
            {"geom": head + _multipolygon(each.polygons), **each.properties}
            for each in survey.features
        ],
        ("sources", "POINT"): [
            {"geom": head + struct.pack("<BI2d", 1, 1, *each.source), **each.properties}
            for each in survey.features
            if each.source
        ],
        ("about", ""): [{"text": line} for line in account(survey)],
    }
    for name in ("rates", "limits"):
        if table := TABLES[name].build(result):
            layers[name, ""] = [dict(zip(table.columns, row, strict=True)) for row in table.rows]
    try:
        with closing(sqlite3.connect(path)) as database, database:
            database.executescript(_SCHEMA)
            database.execute(
                "INSERT INTO gpkg_spatial_ref_sys VALUES ('WGS 84', 4326, 'EPSG', 4326, ?, NULL)",
                [_WGS84],
            )
            for (name, geometry), rows in layers.items():
                _add_layer(database, name, geometry, system, rows)
    except sqlite3.OperationalError as error:  # such as a full disk
        raise OSError(str(error)) from error


def _add_layer(
    database: sqlite3.Connection,
    name: str,
    geometry: str,
    system: int,
    rows: Sequence[Mapping[str, Any]],
) -> None:
    keys = list(dict.fromkeys([*["geom"] * bool(geometry), *(key for row in rows for key in row)]))
    values = [[_plain(row.get(key)) for key in keys] for row in rows]
    columns = ["fid INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL"]
    for place, key in enumerate(keys):
        first = next((row[place] for row in values if row[place] is not None), None)
        whole = all(not isinstance(row[place], float) for row in values)
        kind = geometry if key == "geom" else _TYPES.get(type(first), "REAL") if whole else "REAL"
        # A gas's name is part of some columns' names, and a name cannot be a parameter.
        columns.append('"{}" {}'.format(printable(key).replace('"', '""'), kind))
    database.execute(f"CREATE TABLE {name} ({', '.join(columns)})")
    database.executemany(f"INSERT INTO {name} VALUES (NULL{', ?' * len(keys)})", values)
    database.execute(
        "INSERT INTO gpkg_contents (table_name, data_type, identifier, srs_id) VALUES (?, ?, ?, ?)",
        (name, "features" if geometry else "attributes", name, system if geometry else None),
    )
    if geometry:
        database.execute(
            "INSERT INTO gpkg_geometry_columns VALUES (?, 'geom', ?, ?, 0, 0)",
            (name, geometry, system),
        )


def _plain(value: Any) -> Any:
    if isinstance(value, str):
        return "\n".join(map(printable, value.split("\n")))
    return value.item() if isinstance(value, np.generic) else value


def _multipolygon(polygons: list[Polygon]) -> bytes:
    """As well-known binary."""
    parts = [struct.pack("<BII", 1, 6, len(polygons))]
    for rings in polygons:
        parts.append(struct.pack("<BII", 1, 3, len(rings)))
        parts += (struct.pack("<I", len(ring)) + ring.astype("<f8").tobytes() for ring in rings)
    return b"".join(parts)
