"""Labels: uint8 maps of clear, smoke and unknown, and the mask files they come from."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
import numpy as np

from plumelab.core.errors import ChoiceNeeded, PlumelabError
from plumelab.core.wording import listed
from plumelab.formats.alignment import aligned
from plumelab.formats.masks import by_index
from plumelab.formats.rasters import Raster, open_raster
from plumelab.model.cube import Georeference
from plumelab.smoke.images import Image, is_himawari, open_any, where
from plumelab.smoke.settings import MaskCoding

CLEAR, SMOKE, UNKNOWN = 0, 1, 255
INFERRED = MaskCoding()

_HIMAWARI_SMOKE_TYPES = (23, 27, 33, 37, 100, 101, 110, 111)
_MOST_CLASSES = 12  # more levels than this are the soft edges of a two-level mask
_MARK = "(masks?|labels?|gt|truth|seg|images?|img)"
_ASK = "Say which mean smoke with --smoke-value, and which unknown with --unknown-value."


def read_labels(
    mask: Image,
    shape: tuple[int, int] | None = None,
    coding: MaskCoding = INFERRED,
    georeference: Georeference | None = None,
) -> np.ndarray:
    """A mask as (rows, cols) uint8: 0 clear, 1 smoke, 255 unknown.

    Given the `shape` and `georeference` of the image it is for, it is put on that grid or refused.
    """
    raster = aligned(_open_mask(mask), shape, georeference)
    if is_himawari(raster):
        return _himawari_labels(raster)
    values = _levels(raster)
    missing = np.isnan(values)
    unknown = np.isin(values, np.array(coding.unknown, np.float32))
    if coding.smoke:
        smoke = np.isin(values, np.array(coding.smoke, np.float32))
    elif _is_lossy(raster):
        # Compression leaves every level somewhere, so none can stand for unknown.
        smoke, unknown = values > 127, missing
    else:
        threshold, ignored = _infer(np.unique(values[~missing & ~unknown]), raster)
        smoke, unknown = values > threshold, unknown | np.isin(values, ignored)
    labels = smoke.astype(np.uint8)
    labels[unknown] = UNKNOWN
    labels[missing] = {"unknown": UNKNOWN, "clear": CLEAR, "smoke": SMOKE}[coding.no_data]
    return labels


def _open_mask(mask: Image) -> Raster:
    """Other arrays in a mask's file, such as a confidence map, are not its colours."""
    if isinstance(mask, np.ndarray | Raster):
        return by_index(open_any(mask))
    with suppress(ChoiceNeeded):
        raster = by_index(open_any(mask))
        if raster.shape[2] == 1 or is_himawari(raster):
            return raster
    try:
        return open_any(open_raster(mask, mask=True))
    except ChoiceNeeded as choice:
        raise PlumelabError(
            f"{choice.question} Save the mask as the only image in its file, or name it “mask”."
        ) from choice


def _himawari_labels(raster: Raster) -> np.ndarray:
    """Smoke is one of some pixel types with the flag of value 2 set. Type 0 is the fill value."""
    bands = map(raster.band_names.index, ("type", "flags"))
    kind, flags = (raster.read(bands=slice(band, band + 1))[..., 0] for band in bands)
    smoke = np.isin(kind, _HIMAWARI_SMOKE_TYPES) & (np.nan_to_num(flags).astype(int) & 2 > 0)
    return np.where(np.isnan(kind), UNKNOWN, smoke).astype(np.uint8)


def _is_lossy(raster: Raster) -> bool:
    return bool(raster.files) and raster.files[0].suffix.lower() in (".jpg", ".jpeg")


def _levels(raster: Raster) -> np.ndarray:
    """One number per pixel: a colour mask gives its brightest channel."""
    bands = raster.shape[2]
    if bands > 4:
        raise PlumelabError(f"{where(raster)} has {bands} bands, so it is not a mask.")
    values = raster.read()
    levels = np.maximum.reduce([values[..., band] for band in range(min(bands, 3))])
    if bands > 1 and not _is_lossy(raster):
        colours = values[levels > 127][:, :3]
        hues = np.unique((colours > 127) @ 2 ** np.arange(colours.shape[1]))
        if len(hues) > 1:
            raise PlumelabError(
                f"{where(raster)} is drawn in several colours, and nothing says which is smoke. "
                "Save it with smoke white and the rest black."
            )
    return levels


def _infer(levels: np.ndarray, raster: Raster) -> tuple[float, list[float]]:
    """The threshold above which a pixel is smoke, and the values that mean unknown."""
    found = set(levels.tolist())
    if found <= {-1, 1} and 1 in found:
        return 0, []
    fills = [level for level in found if level < 0]
    found -= set(fills)
    if found <= {0, 1} or (len(found - {0}) == 1 and (0 in found or 255 in found)):
        return 0, fills
    if 1 in found and len(extra := found - {0, 1}) == 1 and max(extra) >= 255:
        return 0, [*fills, *extra]
    if 255 in found and len(grey := found - {0, 255}) == 1 and min(grey) >= 32:
        return 254, [*fills, *grey]
    if len(found) > _MOST_CLASSES and max(found) <= 255:
        top = 1 if max(found) <= 1 else 255
        values = _levels(raster)
        if np.mean(np.abs(values / top - 0.5) > 0.4) > 0.5:
            return top / 2, fills
    shown = listed((f"{level:g}" for level in sorted(found)), most=6)
    raise PlumelabError(f"{where(raster)} holds the values {shown}. {_ASK}")


def settle_coding(masks: Sequence[Image], coding: MaskCoding = INFERRED) -> MaskCoding:
    """Decide once, for a whole set, which values mean unknown.

    One mask cannot always say: among masks of 0, 1 and 255, one of 0 and 255 is free of smoke.
    """
    if coding.smoke:
        return coding
    unknown, smoke = set(coding.unknown), dict[float, str]()
    for mask in masks:
        # A mask that cannot be read is reported when its turn comes.
        with suppress(PlumelabError):
            raster = _open_mask(mask)
            if _is_lossy(raster) or is_himawari(raster):
                continue
            values = _levels(raster)
            levels = np.setdiff1d(values[~np.isnan(values)], np.array(coding.unknown, np.float32))
            threshold, ignored = _infer(levels, raster)
            if len(levels) > 1:  # a mask that is all −1 may be a clear one among ±1 masks
                unknown.update(ignored)
            if len(levels) <= _MOST_CLASSES:
                for level in levels[levels > threshold].tolist():
                    smoke.setdefault(level, where(raster))
    rivals = [(level, name) for level, name in smoke.items() if level not in unknown]
    if len(rivals) > 1:
        (one, first), (other, second) = rivals[:2]
        raise PlumelabError(
            f"{first} marks pixels with {one:g}, but {second} with {other:g}. {_ASK}"
        )
    return msgspec.structs.replace(coding, unknown=tuple(sorted(unknown)))


def _bare_name(path: Path) -> str:
    return re.sub(rf"^{_MARK}[_. -]|[_. -]{_MARK}$", "", path.stem.casefold())


def is_mask_name(path: Path) -> bool:
    return bool(re.search(r"(^|[_. -])(masks?|labels?|gt|truth)($|[_. -])", path.stem.casefold()))


def pair_masks(images: Sequence[Path], masks: Sequence[Path]) -> dict[Path, list[Path]]:
    """The masks that go with each image: by the same stem, or else by the same stem apart from a
    word such as "_mask". An image is its own mask only if nothing else is."""
    by_stem, by_bare_name = defaultdict(list), defaultdict(list)
    for mask in masks:
        by_stem[mask.stem.casefold()].append(mask)
        by_bare_name[_bare_name(mask)].append(mask)
    pairs = {}
    for image in images:
        candidates = by_stem[image.stem.casefold()], by_bare_name[_bare_name(image)]
        exact, loose = ([mask for mask in group if mask != image] for group in candidates)
        pairs[image] = exact or loose or candidates[0]
    return pairs
