"""A labelling project on disk: which images, their labels and roles, and the last model.

Every change is written at once, so there is nothing to save and a crash loses nothing. The
images stay where they are; imported masks are copied in and never written to.
"""

import hashlib
import io
import os
import secrets
import shutil
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace
from PIL import ExifTags
from PIL import Image as Png

from plumelab.core.errors import PlumelabError
from plumelab.core.files import StrPath, atomic_output, make_folder
from plumelab.core.monitor import SILENT, Monitor
from plumelab.formats.orientation import exif_orientation
from plumelab.formats.reading import read_bytes, reading
from plumelab.model.cube import OpenOptions
from plumelab.smoke.dataset import LabelledImage, with_masks
from plumelab.smoke.images import open_any
from plumelab.smoke.labels import CLEAR, INFERRED, SMOKE, UNKNOWN, read_labels
from plumelab.smoke.settings import MaskCoding, SmokeSettings
from plumelab.smoke.stored import check_header

INDEX_NAME = "smoke-workspace.json"
FORMAT, FORMAT_VERSION = "plumelab-smoke-workspace", 2
_OWN_CODING = MaskCoding(smoke=(SMOKE,), unknown=(UNKNOWN,))
_TEST_SHARE = 0.25

Use = Literal["train", "validate", "test", "skip"]


class PackedLabels(NamedTuple):
    """A label map as PNG, small enough to keep for undo."""

    png: bytes
    smoke: int
    clear: int

    @classmethod
    def of(cls, labels: np.ndarray) -> "PackedLabels":
        Png.fromarray(labels).save(buffer := io.BytesIO(), "PNG", compress_level=1)
        return cls(buffer.getvalue(), *(int(np.count_nonzero(labels == x)) for x in (SMOKE, CLEAR)))


class WorkspaceImage(msgspec.Struct, frozen=True):
    key: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{12}\Z")]  # names its label file
    image: str  # relative to the workspace if it lies inside it
    use: Use = "train"
    smoke: int = 0  # labelled pixels
    clear: int = 0
    digest: str = ""  # of its labels
    upright: bool = False  # whether they allow for EXIF orientation, as 0.2.0's did not

    @property
    def name(self) -> str:
        return Path(self.image).name

    @property
    def is_labelled(self) -> bool:
        return bool(self.smoke or self.clear)


class _Index(msgspec.Struct, frozen=True, kw_only=True):
    format: str = FORMAT
    version: int = FORMAT_VERSION
    entries: tuple[WorkspaceImage, ...] = ()
    settings: SmokeSettings = SmokeSettings()
    options: OpenOptions = msgspec.field(default_factory=OpenOptions)  # since version 2
    fitted_to: str = ""  # the fingerprint when the model was fitted; empty for a loaded model


class Store:
    """The workspace in `folder`, which is made if need be."""

    def __init__(self, folder: StrPath) -> None:
        self.folder = Path(folder).absolute()
        self.model_path = self.folder / "smoke-model.json"
        self._index, path = _Index(), self.folder / INDEX_NAME
        if path.exists():
            text = read_bytes(path)
            with reading(path, "a smoke workspace"):
                check_header(text, FORMAT, FORMAT_VERSION)
                self._index = msgspec.json.decode(text, type=_Index)
            self._turn_old_labels()
        elif self.model_path.exists():
            raise PlumelabError(f"{self.model_path} is in the way; choose another folder.")
        else:
            make_folder(self.folder)
            self._change()

    @property
    def entries(self) -> tuple[WorkspaceImage, ...]:
        return self._index.entries

    @property
    def settings(self) -> SmokeSettings:
        return self._index.settings

    @property
    def options(self) -> OpenOptions:
        """How to read the images, where their files do not say."""
        return self._index.options

    def entry(self, key: str) -> WorkspaceImage | None:
        return next((entry for entry in self.entries if entry.key == key), None)

    def image_path(self, entry: WorkspaceImage) -> Path:
        return self.folder / entry.image

    def set_entries(self, entries: Iterable[WorkspaceImage]) -> None:
        self._change(entries=tuple(entries))

    def set_settings(self, settings: SmokeSettings) -> None:
        self._change(settings=settings)

    def set_options(self, options: OpenOptions) -> None:
        self._change(options=options)

    def _change(self, **changes: Any) -> None:
        index = replace(self._index, version=FORMAT_VERSION, **changes)
        try:
            encoded = msgspec.json.format(msgspec.json.encode(index))
        except UnicodeEncodeError as error:
            raise PlumelabError(f"Rename {error.object!r}: its name is not valid text.") from error
        with atomic_output(self.folder / INDEX_NAME) as partial:
            partial.write_bytes(encoded)
        self._index = index

    def with_images(self, paths: Iterable[Path]) -> tuple[WorkspaceImage, ...]:
        """The entries as they would be with these added. One whose file has gone takes a new
        file of the same name, so labels follow a folder that was moved."""
        entries, known = list(self.entries), set(map(self.image_path, self.entries))
        lost = {e.name: at for at, e in enumerate(entries) if not self.image_path(e).exists()}
        for path in dict.fromkeys(path.absolute() for path in paths):
            if path in known:
                continue
            stored = str(
                path.relative_to(self.folder) if path.is_relative_to(self.folder) else path
            )
            if (at := lost.pop(path.name, None)) is None:
                entries.append(WorkspaceImage(secrets.token_hex(6), stored))
            else:
                entries[at] = replace(entries[at], image=stored)
        return tuple(entries)

    def with_split(self, seed: int) -> tuple[WorkspaceImage, ...]:
        """The entries with a quarter of the labelled images, at random, set aside for testing."""
        usable = [entry for entry in self.entries if entry.is_labelled and entry.use != "skip"]
        if len(usable) < 2:
            raise PlumelabError("Label at least two images before splitting them.")
        order = [usable[index] for index in np.random.default_rng(seed).permutation(len(usable))]
        # Both sides get an image with smoke where there are two.
        smoky = [entry for entry in order if entry.smoke][:2]
        order = [*smoky[1:], *(entry for entry in order if entry not in smoky), *smoky[:1]]
        tested = order[: max(1, round(_TEST_SHARE * len(order)))]
        return tuple(
            replace(entry, use="test" if entry in tested else "train") if entry in usable else entry
            for entry in self.entries
        )

    # Labels

    def _label_path(self, entry: WorkspaceImage) -> Path:
        return self.folder / "smoke-labels" / f"{entry.key}.png"

    def labels(self, entry: WorkspaceImage, shape: tuple[int, int]) -> np.ndarray:
        if not entry.is_labelled:
            return np.full(shape, UNKNOWN, np.uint8)
        return read_labels(self._label_path(entry), shape, _OWN_CODING)

    def _turn_old_labels(self) -> None:
        """Labels that were drawn on a photograph as stored are given its orientation."""
        for entry in self.entries:
            image, exif = self.image_path(entry), Png.Exif()
            if entry.upright or not entry.is_labelled or (turn := exif_orientation(image)) == 1:
                continue
            exif[ExifTags.Base.Orientation] = turn
            # An image or labels that cannot be read are reported when they are shown.
            with suppress(PlumelabError, OSError), Png.open(self._label_path(entry)) as labels:
                if not open_any(image).georeference:
                    labels.save(buffer := io.BytesIO(), "PNG", exif=exif)
                    labels.close()
                    packed = PackedLabels(buffer.getvalue(), entry.smoke, entry.clear)
                    self.set_labels({entry.key: packed})

    def packed_labels(self, entry: WorkspaceImage) -> PackedLabels:
        with suppress(FileNotFoundError):
            return PackedLabels(self._label_path(entry).read_bytes(), entry.smoke, entry.clear)
        return PackedLabels(b"", 0, 0)

    def set_labels(self, labels: Mapping[str, PackedLabels]) -> None:
        """By the entries' keys."""
        entries = list(self.entries)
        for index, entry in enumerate(entries):
            if entry.key not in labels:
                continue
            png, smoke, clear = labels[entry.key]
            make_folder(self._label_path(entry).parent)
            with atomic_output(self._label_path(entry)) as partial:
                partial.write_bytes(png)
            digest = hashlib.sha256(png).hexdigest()[:16]
            entries[index] = replace(entry, smoke=smoke, clear=clear, digest=digest, upright=True)
        self.set_entries(entries)

    def labelled_images(self, *, skipped_too: bool = False) -> list[LabelledImage]:
        return [
            LabelledImage(
                self.image_path(entry),
                self._label_path(entry),
                "train" if entry.use == "skip" else entry.use,
                _OWN_CODING,
                self.options,
            )
            for entry in self.entries
            if entry.is_labelled and (skipped_too or entry.use != "skip")
        ]

    # The model

    def fingerprint(self) -> str:
        """Of everything a fit depends on."""
        used = [(e.key, e.use, e.digest) for e in self.entries if e.is_labelled and e.use != "skip"]
        # Without options it is as in version 1, whose models must not turn stale.
        options = [self.options] if self.options != OpenOptions() else []
        return hashlib.sha256(msgspec.json.encode([used, self.settings, *options])).hexdigest()[:16]

    @property
    def model_is_stale(self) -> bool:
        return self._index.fitted_to not in ("", self.fingerprint())

    def mark_fitted(self, fingerprint: str) -> None:
        self._change(fitted_to=fingerprint)

    def copy_to(self, folder: StrPath) -> None:
        """The images are not copied: the copy refers to the same files."""
        if os.path.lexists(Path(folder, INDEX_NAME)):
            raise PlumelabError(f"{folder} already holds a workspace; choose another folder.")
        copy = Store(folder)
        copy.set_entries(
            replace(entry, image=str(self.image_path(entry))) for entry in self.entries
        )
        copy.set_labels({e.key: self.packed_labels(e) for e in self.entries if e.is_labelled})
        copy._change(settings=self.settings, options=self.options, fitted_to=self._index.fitted_to)
        if self.model_path.exists():
            with atomic_output(copy.model_path) as partial:
                shutil.copyfile(self.model_path, partial)


def import_masks(
    images: Mapping[str, Path],
    masks: Sequence[Path],
    coding: MaskCoding = INFERRED,
    options: OpenOptions | None = None,
    *,
    monitor: Monitor = SILENT,
) -> tuple[dict[str, PackedLabels], list[str]]:
    """Labels for the images, by key, that have a mask of their name, and a message for the rest."""
    items = with_masks(list(images.values()), masks, coding=coding, options=options)
    labels, failures = {}, []
    for done, (key, item) in enumerate(zip(images, items, strict=True)):
        monitor.step("Reading masks", done / len(items))
        try:
            labels[key] = PackedLabels.of(item.open()[1])
        except PlumelabError as error:
            failures.append(str(error))
    return labels, failures
