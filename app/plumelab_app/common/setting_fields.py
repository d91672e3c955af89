"""The fields of a settings record, from which options and forms are made."""

from typing import Any, NamedTuple

from msgspec import Struct, inspect


class SettingField(NamedTuple):
    name: str
    title: str
    description: str
    kind: inspect.Type
    default: Any
    group: str  # says which methods read it; empty if all do


def setting_fields(record: type[Struct]) -> list[SettingField]:
    """Those that are annotated with a title and a description."""
    structure, fields = inspect.type_info(record), []
    assert isinstance(structure, inspect.StructType)
    for field in structure.fields:
        if isinstance(about := field.type, inspect.Metadata) and about.extra_json_schema:
            title, description = (about.extra_json_schema[key] for key in ("title", "description"))
            group = (about.extra or {}).get("group", "")
            fields.append(
                SettingField(field.name, title, description, about.type, field.default, group)
            )
    return fields
