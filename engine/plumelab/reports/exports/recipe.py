"""The simulated plumes of a run, as a plume file that embeds them again."""

from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import asdict

from plumelab.core.errors import PlumelabError
from plumelab.core.files import StrPath, check_output
from plumelab.reports.catalogue import input_files
from plumelab.reports.replay import embedding_of
from plumelab.results.result import Result


def export_recipe(
    result: Result, path: StrPath, *, overwrite: bool = False, inputs: Iterable[StrPath] = ()
) -> Path:
    from plumelab.simulate.plume_file import EmbeddingRecord, write_plumes

    provenance = result.provenance
    if not provenance.plumes:
        raise PlumelabError(f"No plume was embedded in {provenance.cube_name} for this run.")
    path = check_output(path, overwrite=overwrite, inputs=[*inputs, *input_files([result])])
    record = EmbeddingRecord(
        **asdict(embedding_of(result)),
        cube=provenance.cube_name,
        plumelab_version=provenance.version,
    )
    write_plumes(path, provenance.plumes, record, overwrite=overwrite)
    return path
