"""The pixels that β is estimated from, drawn in one pass that holds one image at a time."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np

from plumelab.core.errors import PlumelabError, Stopped
from plumelab.core.monitor import Monitor
from plumelab.core.threads import thread_map
from plumelab.core.wording import listed
from plumelab.formats.rasters import Raster
from plumelab.smoke.dataset import LabelledImage
from plumelab.smoke.features import KINDS, strips
from plumelab.smoke.images import BandList, open_image, where
from plumelab.smoke.labels import CLEAR, SMOKE, UNKNOWN
from plumelab.smoke.predictor import Feature
from plumelab.smoke.settings import SmokeSettings

_MOST_VALUES = 2**25  # pixels × features
_MOST_MISSING = 0.2  # a band that more of a class lacks is left out, rather than those pixels

_PIXEL = np.dtype(
    [
        ("image", np.int32),
        ("row", np.int32),
        ("col", np.int32),
        ("smoke", bool),
        ("weight", np.float32),  # its share of its image's labelled pixels
        ("neighbours", np.int8, 2),  # how many are labelled clear, and how many smoke
    ]
)


@dataclass(frozen=True, eq=False)
class Sample:
    images: list[LabelledImage]  # those that could be used; `pixels["image"]` counts these
    shapes: list[tuple[int, int]]
    bands: BandList
    needed_bands: tuple[int, ...]
    pixels: np.ndarray
    values: dict[Feature, np.ndarray]  # standardised
    skipped: list[str]
    notes: list[str]


def draw_sample(
    images: Sequence[LabelledImage], settings: SmokeSettings, monitor: Monitor
) -> Sample:
    """Equally many pixels from each image, and as far as possible from each class in it."""
    bands = _commonest_bands(images)
    kinds = [
        name
        for name, kind in KINDS.items()
        if (settings.neighbourhood or not kind.window)
        # One image cannot show whether comparing images helps.
        and ((settings.per_image and len(images) > 1) or not kind.per_image)
    ]
    total = min(settings.pixels, _MOST_VALUES // (bands.count * len(kinds)))
    random = np.random.default_rng(settings.seed)
    used: list[LabelledImage] = []
    shapes, pixels, values, skipped, bad_bands = [], [], [], [], set[int]()
    for done, item in enumerate(images):
        monitor.step("Reading the images", done / len(images))
        try:
            raster, labels = item.open()
            raster = bands.arrange(raster, "the rest of the set")
            chosen = _choose_pixels(labels, max(total // len(images), 16), random)
            found = _features_at(raster, chosen, kinds)
            if np.isnan(found[:, 0]).all():
                raise PlumelabError(f"{where(raster)} has no labelled pixel with data.")
        except Stopped:
            raise
        except PlumelabError as error:
            skipped.append(str(error))
            continue
        chosen["image"] = len(used)
        used.append(item)
        shapes.append(raster.shape[:2])
        pixels.append(chosen)
        values.append(found)
        bad_bands |= set(raster.bad_bands)
    if not used:
        raise PlumelabError("\n".join(["No image could be used.", *skipped]))
    table, matrix = np.concatenate(pixels), np.concatenate(values, axis=2)
    needed = _usable_bands(matrix[:, 0], table["smoke"], bad_bands)
    complete = np.isfinite(matrix[needed, 0]).all(axis=0)
    table = table[complete]
    _check_classes(table, used, skipped)
    training = np.array([item.role == "train" for item in used])[table["image"]]
    standardised = {}
    for band in needed:
        for kind, column in zip(kinds, matrix[band][:, complete], strict=True):
            if feature := _scaled(band, kind, column[training]):
                standardised[feature] = feature.standardised(np.ascontiguousarray(column))
    if not standardised:
        raise PlumelabError(f"No band of {listed(item.name for item in used)} varies and has data.")
    left_out = [bands.name(band) for band in range(bands.count) if band not in needed]
    notes = [f"Left out as marked bad or often missing: {listed(left_out)}."] if left_out else []
    if gappy := [item.name for at, item in enumerate(used) if at not in table["image"]]:
        notes.append(f"No sampled pixel has every band in {listed(gappy)}.")
    return Sample(used, shapes, bands, tuple(needed), table, standardised, skipped, notes)


def _commonest_bands(images: Sequence[LabelledImage]) -> BandList:
    """By a vote, so that an odd first image does not rule out the others."""
    found = []
    for item in images:
        with suppress(PlumelabError):
            found.append(BandList.of(open_image(item.image, item.options)))
    if not found:
        return BandList(1)
    count = Counter(bands.count for bands in found).most_common(1)[0][0]
    return Counter(bands for bands in found if bands.count == count).most_common(1)[0][0]


def _choose_pixels(labels: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    places = [np.flatnonzero(labels == label) for label in (CLEAR, SMOKE)]
    labelled, rarer = sum(map(len, places)), min(map(len, places))
    quota = count - min(rarer, count // 2)
    chosen = [random.choice(group, min(len(group), quota), replace=False) for group in places]
    pixels = np.zeros(sum(map(len, chosen)), _PIXEL)
    rows, cols = pixels["row"], pixels["col"] = np.divmod(np.concatenate(chosen), labels.shape[1])
    pixels["smoke"] = smoke = labels[rows, cols] == SMOKE
    shares = [
        len(group) / max(len(some) * labelled, 1)
        for group, some in zip(places, chosen, strict=True)
    ]
    pixels["weight"] = np.where(smoke, shares[1], shares[0])
    padded = np.pad(labels, 1, constant_values=UNKNOWN)
    for down, across in ((0, 1), (2, 1), (1, 0), (1, 2)):
        pixels["neighbours"] += padded[rows + down, cols + across, None] == (CLEAR, SMOKE)
    return pixels


def _features_at(raster: Raster, pixels: np.ndarray, kinds: Sequence[str]) -> np.ndarray:
    """(bands, kinds, pixels)."""
    values = np.empty((raster.shape[2], len(kinds), len(pixels)), np.float32)
    for strip in strips(raster):
        inside = (pixels["row"] >= strip.rows.start) & (pixels["row"] < strip.rows.stop)
        at = pixels["row"][inside] - strip.rows.start, pixels["col"][inside]
        of_band = partial(strip.features, kinds=kinds, at=at)
        for band, found in enumerate(thread_map(list, map(of_band, range(len(values))))):
            values[band][:, inside] = found
    return values


def _usable_bands(values: np.ndarray, smoke: np.ndarray, bad_bands: set[int]) -> list[int]:
    """Classes are counted apart, since a band may saturate over smoke alone."""
    missing = np.isnan(values)
    classes = (own & ~missing.all(axis=0) for own in (smoke, ~smoke))
    shares = np.max([missing[:, own].mean(axis=1) for own in classes if own.any()], axis=0)
    usable = np.flatnonzero(shares <= max(_MOST_MISSING, shares.min()))
    return [band for band in usable.tolist() if band not in bad_bands]


def _check_classes(
    pixels: np.ndarray, images: Sequence[LabelledImage], skipped: Sequence[str]
) -> None:
    roles = np.array([item.role for item in images])
    for role in {"train", *roles.tolist()}:
        smoke = pixels["smoke"][roles[pixels["image"]] == role]
        if smoke.any() and not smoke.all():
            continue
        names = listed(_mask_name(item) for item in images if item.role == role)
        message = f"The labels of {names} hold one class only: no pixel is "
        message += "clear." if smoke.any() else "smoke."
        message += " Both are needed. If the masks' no-data value is a class, give --no-data."
        if role not in roles:
            message = "No usable image is set to train."
        raise PlumelabError("\n".join([message, *skipped]))


def _mask_name(item: LabelledImage) -> str:
    return item.name if isinstance(item.mask, np.ndarray | Raster) else str(item.mask)


def _scaled(band: int, kind: str, values: np.ndarray) -> Feature | None:
    """None for a constant feature."""
    low, high = map(float, np.quantile(values, [0.001, 0.999]))
    clipped = np.clip(values, low, high).astype(float)
    centre, scale = float(clipped.mean()), float(clipped.std())
    if not scale > 1e-6 * abs(centre):
        return None
    return Feature(band, kind, low, high, centre, scale)
