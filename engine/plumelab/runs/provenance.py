"""Recording where a result came from."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

from plumelab import __version__
from plumelab.core.errors import PlumelabError
from plumelab.core.files import sha256
from plumelab.methods.problem import Problem
from plumelab.results.result import ChemicalSource, InputFile, Provenance
from plumelab.simulate.embedded_source import embedding_choices


def describe_file(path: Path) -> InputFile:
    status = path.stat()
    return _describe(path.resolve(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@lru_cache(maxsize=4096)
def _describe(path: Path, size: int, *_changed: int) -> InputFile:
    """Remembered, so that a second run on a flight line does not hash it again."""
    return InputFile(str(path), size, sha256(path))


class Recorder:
    """Hashes the inputs on another thread while the run goes on."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self._started = problem, datetime.now(UTC)
        paths = [*problem.cube.files, *(each.path for each in problem.spectra if each.path)]
        curve = Path(problem.settings.atmosphere)
        self._curve = curve if curve.suffix and curve.is_file() else None
        paths += [self._curve] if self._curve else []
        pool = ThreadPoolExecutor(1)
        self._files = {path: pool.submit(describe_file, path) for path in dict.fromkeys(paths)}
        pool.shutdown(wait=False)

    def provenance(self) -> Provenance:
        cube = self._problem.cube
        changed = cube.changed_files() or [
            # Some copies keep the size and the date; only those files are hashed again.
            path
            for path in cube.files
            if describe_file(path) != self._files[path].result()
        ]
        if changed:
            raise PlumelabError(f"{changed[0]} changed while it was being analysed.")
        files: dict[Path | None, InputFile] = {
            path: future.result() for path, future in self._files.items()
        }
        return Provenance(
            version=__version__,
            started=self._started.isoformat(timespec="seconds"),
            seconds=(datetime.now(UTC) - self._started).total_seconds(),
            cube_name=cube.name,
            cube_files=tuple(files[path] for path in cube.files),
            open_options=cube.options,
            thermal=cube.thermal,
            stored_unit=cube.stored_unit,
            bad_bands=tuple(map(int, cube.bad_bands)),
            synthetic=cube.synthetic or bool(cube.plumes),
            plumes=cube.plumes,
            embedding=embedding_choices(cube),
            library_paths=tuple(map(str, self._problem.library.paths)),
            chemicals={
                each.name: ChemicalSource(
                    each.source,
                    each.modelled,
                    each.quantitative,
                    files.get(each.path),
                    each.molar_mass,
                )
                for each in self._problem.spectra
            },
            atmosphere_file=files.get(self._curve),
            georeference=cube.georeference,
        )
