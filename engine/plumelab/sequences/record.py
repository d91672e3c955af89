"""What tracking keeps of a sequence: a few numbers for each plume in each frame."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from plumelab.core.errors import PlumelabError
from plumelab.core.files import StrPath, atomic_output
from plumelab.formats.reading import check_version, read_bytes, reading
from plumelab.model.emission import IntervalEstimate
from plumelab.model.findings import Amount, Verdict

if TYPE_CHECKING:
    from plumelab.results.result import Result

FORMAT, VERSION = "plumelab-sequence", 1
RECORD_NAME, TABLE_NAME = "sequence.json", "tracks.csv"


def frame_path(folder: StrPath, index: int) -> Path:
    return Path(folder) / f"frame-{index:03}.h5"


class Sighting(msgspec.Struct, frozen=True, kw_only=True):
    """A plume in one frame."""

    frame: int
    verdict: Verdict
    gases: tuple[str, ...]
    area: int  # pixels
    centre: tuple[float, float]  # row, column
    amounts: dict[str, Amount]
    unit_rates: dict[str, IntervalEstimate]  # kg/h for each m/s of wind; needs the pixel size


class Track(msgspec.Struct, frozen=True, kw_only=True):
    """One leak."""

    id: int  # its `plume_id` in every frame
    sightings: tuple[Sighting, ...]
    step: float | None = None  # pixels a frame
    heading: float | None = None  # of its motion: degrees clockwise from the image's top
    speed: float | None = None  # m/s across the view; needs the interval and the pixel size

    @property
    def onset(self) -> int:
        """The first frame that shows it. At 0, it began before the sequence did."""
        return self.sightings[0].frame

    @property
    def gases(self) -> tuple[str, ...]:
        """Every gas that it was named as, the most often named first."""
        counts = Counter(gas for each in self.sightings for gas in each.gases)
        return tuple(gas for gas, _ in counts.most_common())


class Tracking(msgspec.Struct, frozen=True, kw_only=True):
    """What `track` found. The maps are in each frame's result."""

    format: str = FORMAT
    version: int = VERSION
    frames: tuple[str, ...]  # the cubes
    done: int = 0  # how many of them were analysed
    interval: float | None = None  # seconds
    wind: float | None = None  # m/s, if given: it then prevails over the measured speeds
    tracks: tuple[Track, ...] = ()
    modelled: tuple[str, ...] = ()  # the gases whose signatures are approximations
    cautions: tuple[str, ...] = ()
    folder: str = ""  # of the results, if they were written

    def result(self, frame: int) -> "Result":
        from plumelab.results.result_file import load_result

        if not self.folder:
            raise PlumelabError("No results were kept. Give `track` a folder as `out`.")
        if not 0 <= frame < self.done:
            raise PlumelabError(f"Frame {frame} was not analysed: {self.done} were, from 0.")
        return load_result(frame_path(self.folder, frame))

    def rates(self, track: Track, sighting: Sighting) -> dict[str, IntervalEstimate]:
        """kg/h, by the speed from the whole sequence."""
        wind = self.wind or track.speed
        return {gas: each.times(wind) for gas, each in sighting.unit_rates.items()} if wind else {}

    def __repr__(self) -> str:
        return f"<Tracking: {self.done} of {len(self.frames)} frames, {len(self.tracks)} tracked>"


def save_tracking(tracking: Tracking) -> None:
    with atomic_output(Path(tracking.folder) / RECORD_NAME) as partial:
        partial.write_bytes(msgspec.json.encode(msgspec.structs.replace(tracking, folder="")))


def load_tracking(folder: StrPath) -> Tracking:
    """From the folder that `track` wrote."""
    path = Path(folder) / RECORD_NAME
    with reading(path, "a sequence's record", msgspec.MsgspecError):
        stored = msgspec.json.decode(read_bytes(path))
        if not isinstance(stored, dict) or stored.get("format") != FORMAT:
            raise ValueError("it was not written by plumelab track")
        check_version(stored.get("version", 0), VERSION)
        return msgspec.convert(stored | {"folder": str(folder)}, Tracking)
