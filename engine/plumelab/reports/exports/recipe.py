"""The simulated plumes of a run, as a plume file that embeds them again."""

from collections.abc import Iterable
from pathlib import Path

from plumelab.errors import PlumelabError
from plumelab.files import StrPath, check_output
from plumelab.reports.catalogue import input_files
from plumelab.runs.result import Result


def export_recipe(
    result: Result, path: StrPath, *, overwrite: bool = False, inputs: Iterable[StrPath] = ()
) -> Path:
    from plumelab.formats.plume_file import EmbeddingRecord, write_plumes

    provenance, settings = result.provenance, result.settings
    if not provenance.plumes:
        raise PlumelabError(f"No plume was embedded in {provenance.cube_name} for this run.")
    path = check_output(path, overwrite=overwrite, inputs=[*inputs, *input_files([result])])
    file = provenance.atmosphere_file
    record = EmbeddingRecord(
        atmosphere=file.path if file else settings.atmosphere,
        air_temperature=settings.air_temperature,
        cube=provenance.cube_name,
        libraries=provenance.library_paths,
        plumelab_version=provenance.version,
    )
    write_plumes(path, provenance.plumes, record, overwrite=overwrite)
    return path
