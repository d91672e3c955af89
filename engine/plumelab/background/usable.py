"""Which bands and pixels of a cube can be analysed, and reading just those."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from plumelab.background.maps import dilated
from plumelab.background.robust import column_medians, thinned
from plumelab.core.errors import PlumelabError
from plumelab.core.monitor import SILENT, Monitor
from plumelab.core.threads import thread_map
from plumelab.core.wording import spans_text
from plumelab.model.cube import ALL, Cube, row_blocks

_SURVEY_PIXELS, _BAND_SURVEY_PIXELS = 12_000, 3000
_BLOCK_VALUES = 2**20  # small enough to stay in the processor's cache between steps
_MOST_VALUES_HELD = 2**27  # smaller cubes are read once and kept
_BLENDED = 0.1  # of the radiance
_MOST_TWINS = 0.1  # of the bands; more than this is resampling, not a fault
_MOST_MISSING = 0.2  # a band missing in more of the pixels is dropped, to save the pixels


class UsableData:
    """A cube without its bad bands, and a mask of its complete pixels. Radiance is not altered."""

    def __init__(self, cube: Cube, monitor: Monitor = SILENT) -> None:
        self.cube, self._monitor = cube, monitor
        survey = cube.sample(_SURVEY_PIXELS)
        if not _holds_data(survey) and len(survey) < cube.shape[0] * cube.shape[1]:
            survey = _first_pixels_with_data(cube)
        self._lowest, self._highest = _plausible_range(survey, cube.thermal)
        if not self._all_plausible(survey):
            survey = np.where(self._plausible(survey), survey, np.nan)
            survey = survey[np.isfinite(survey).any(1)]
        survey = _only(survey, ~_is_fill(survey, cube.thermal))
        self._fill = _repeated_fill(survey) if cube.thermal else None
        if self._fill is not None:
            survey = survey[(survey != self._fill).any(1)]
        if not len(survey):
            raise PlumelabError(f"{cube.name} has no valid pixel: all are missing or fill values.")
        self.dropped_bands = _bad_bands(survey, cube.bad_bands)
        self.band_index = np.setdiff1d(np.arange(cube.shape[2]), list(self.dropped_bands))
        if not self.band_index.size:
            raise PlumelabError(f"{cube.name} has no usable band: all are bad, dead or constant.")
        self.bands = cube.bands[self.band_index]
        self.shape = (*cube.shape[:2], len(self.bands))
        self.survey = _complete(survey.take(self.band_index, axis=1))
        """Complete spectra from all over the image, (n, bands), found without reading it all."""

    def row_blocks(self, rows: slice = ALL) -> Iterator[slice]:
        start, stop, _ = rows.indices(self.shape[0])
        for block in row_blocks(stop - start, self.shape[1] * self.shape[2], _BLOCK_VALUES):
            yield slice(start + block.start, start + block.stop)

    def read(self, rows: slice = ALL, cols: slice = ALL) -> np.ndarray:
        """float32 (rows, cols, bands), zero where not `valid`. Never write to it."""
        held = self._scan[2]
        if held is not None:
            return held[rows, cols]
        values = self._read_kept(rows, cols)
        missing = ~self.valid[rows, cols]
        return np.where(missing[..., None], np.float32(0), values) if missing.any() else values

    @property
    def valid(self) -> np.ndarray:
        return self._scan[0]

    @property
    def backdrop(self) -> np.ndarray:
        """The mean over bands; NaN where not valid."""
        return self._scan[1]

    def report(self) -> list[str]:
        """What was left out, in sentences."""
        notes = []
        for cause in dict.fromkeys(self.dropped_bands.values()):
            bands = sorted(band for band, why in self.dropped_bands.items() if why == cause)
            notes.append(f"Bands left out as {cause} (counting from 1): {spans_text(bands)}.")
        if missing := int((~self.valid).sum()):
            notes.append(f"Pixels left out for missing or fill values: {missing:,}.")
        return notes

    def _plausible(self, values: np.ndarray) -> np.ndarray:
        return (values >= self._lowest) & (values <= self._highest)

    def _all_plausible(self, values: np.ndarray) -> bool:
        return bool(values.min() >= self._lowest and values.max() <= self._highest)

    def _read_kept(self, rows: slice, cols: slice) -> np.ndarray:
        values = self.cube.read(rows, cols)
        return values.take(self.band_index, axis=2) if self.dropped_bands else values

    @cached_property
    def _scan(self) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        valid = np.empty(self.shape[:2], bool)
        backdrop = np.empty(self.shape[:2], np.float32)
        held = (
            np.empty(self.shape, np.float32) if np.prod(self.shape) <= _MOST_VALUES_HELD else None
        )
        average = np.full(self.shape[2], 1 / self.shape[2], np.float32)

        def scan(rows: slice) -> int:
            values = self._read_kept(rows, ALL)
            if held is not None:
                held[rows] = values
                values = held[rows]
            good = ~_is_fill(values, self.cube.thermal)
            if self._fill is not None:
                good &= (values != self._fill[self.band_index]).any(-1)
            if not self._all_plausible(values):
                good &= self._plausible(values).all(-1)
            with np.errstate(invalid="ignore", over="ignore"):
                valid[rows], backdrop[rows] = good, np.where(good, values @ average, np.nan)
            if held is not None:
                values[~good] = 0
            return rows.stop

        for done in thread_map(scan, self.row_blocks()):
            self._monitor.step("Reading the cube", done / self.shape[0])
        if (rim := _blended_rim(backdrop)).any():
            valid[rim], backdrop[rim] = False, np.nan
            if held is not None:
                held[rim] = 0
        if not valid.any():
            raise PlumelabError(f"{self.cube.name} has no pixel with a value in every usable band.")
        return valid, backdrop, held


def _blended_rim(brightness: np.ndarray) -> np.ndarray:
    """The pixels beside a border of no data (NaN), if resampling has blended them with its fill."""
    missing = np.isnan(brightness)
    if not missing.any():
        return missing
    # Scattered bad pixels are no border.
    border = dilated(~dilated(~missing))
    near, rim, reach = (dilated(border, each) & ~missing for each in (1, 2, 4))
    if not (near.any() and (reach & ~rim).any()):
        return np.zeros_like(missing)
    darkest, usual = (np.quantile(brightness[each], 0.2) for each in (near, reach & ~rim))
    return rim & (abs(darkest - usual) > _BLENDED * abs(usual))


def _only(spectra: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Without a copy if all are kept, as they usually are."""
    return spectra if kept.all() else spectra[kept]


def _complete(spectra: np.ndarray) -> np.ndarray:
    return _only(spectra, ~np.isnan(spectra).any(1))


def _holds_data(spectra: np.ndarray) -> bool:
    return bool(np.isfinite(_only(spectra, ~_is_flat(spectra))).any())


def _first_pixels_with_data(cube: Cube) -> np.ndarray:
    rows, cols, bands = cube.shape
    for block in row_blocks(rows, cols * bands):
        pixels = cube.read(block).reshape(-1, bands)
        if _holds_data(pixels):
            break
    return pixels


def _plausible_range(survey: np.ndarray, thermal: bool) -> tuple[float, float]:
    """Limits that catch fill values which the file does not declare, such as -9999."""
    positive = survey[::8][survey[::8] > 0]
    if not (thermal and positive.size):
        return -1e30, 1e30
    # Noise can take a faint band below zero, and a flame is some hundred times brighter than soil.
    level = float(column_medians(positive))
    return -0.5 * level, min(500 * level, 1e30)


def _is_fill(values: np.ndarray, thermal: bool) -> np.ndarray:
    """Fill that has been scaled band by band is no longer flat, but no radiance is all negative."""
    dark = (values[..., values.shape[-1] // 2] <= 0) & thermal
    dark[dark] = ~(values[dark] > 0).any(-1)
    return dark | _is_flat(values)


def _repeated_fill(survey: np.ndarray) -> np.ndarray | None:
    """Positive fill that was scaled band by band: the brightest or darkest spectrum, if it
    repeats exactly in a scene whose other pixels have noise."""
    brightness = survey[:, survey.shape[1] // 2]
    if np.isnan(brightness).all():
        return None
    for at in (np.nanargmax(brightness), np.nanargmin(brightness)):
        same = brightness == brightness[at]
        same[same] = (survey[same] == survey[at]).all(1)
        if same.sum() > max(len(survey) / 200, 8):
            others = survey[~same].sum(1)
            return np.array(survey[at]) if len(np.unique(others)) > len(others) / 4 > 2 else None
    return None


def _is_flat(values: np.ndarray) -> np.ndarray:
    """Spectra with one value in every band, which are fill."""
    flat = (values[..., 0] == values[..., -1]) & (values.shape[-1] > 3)
    flat[flat] = (values[flat] == values[flat][:, :1]).all(-1)
    return flat


def _bad_bands(survey: np.ndarray, marked: tuple[int, ...]) -> dict[int, str]:
    dropped = dict.fromkeys(marked, "marked bad")

    def drop(bands: np.ndarray, cause: str) -> np.ndarray:
        for band in bands:
            dropped.setdefault(int(band), cause)
        return np.setdiff1d(np.arange(survey.shape[1]), list(dropped))

    survey = thinned(survey, max(_BAND_SURVEY_PIXELS, 20 * survey.shape[1]))
    missing = np.isnan(survey).mean(0)
    # Pixels with some bands missing at random must not cost the bands: compare with the best.
    kept = drop(np.flatnonzero(missing > missing.min() + _MOST_MISSING), "mostly missing")
    complete = _only(survey, ~np.isnan(survey.take(kept, axis=1)).any(1))
    if len(complete) > 1:
        # A few hot pixels do not bring a dead band to life.
        stuck = (complete == column_medians(complete[:101])).mean(0) > 0.99
        if not stuck[kept].all():
            kept = drop(np.flatnonzero(stuck), "dead or constant")
    if len(complete) > 2 * len(kept) > 2:
        cause = "copies or blends of other bands"
        dependent = kept[_dependent_bands(complete.take(kept, axis=1))]
        kept = drop(dependent, cause)
        # Nothing says which of two equal bands was measured, and the other would mislead.
        sample = thinned(complete, 200)
        twins = (sample[:, kept, None] == sample[:, None, dependent]).mean(0) > 0.9
        if twins.any(1).mean() < _MOST_TWINS:
            drop(kept[twins.any(1)], cause)
    return dropped


def _dependent_bands(pixels: np.ndarray) -> np.ndarray:
    """Bands with no noise of their own, by a pivoted Cholesky factorisation.

    Taking the largest remaining variance first picks measured bands before any that were
    interpolated between them.
    """
    remaining = np.cov(pixels, rowvar=False)
    spread = np.zeros(len(remaining))
    for _ in spread:
        pivot = int(np.argmax(np.where(spread > 0, -1, remaining.diagonal())))
        if remaining[pivot, pivot] <= 0 or spread[pivot]:
            break
        spread[pivot] = np.sqrt(remaining[pivot, pivot])
        remaining -= np.outer(remaining[pivot], remaining[pivot] / remaining[pivot, pivot])
    rounding = 8 * np.finfo(np.float32).eps * np.abs(pixels).mean(0)
    dependent = spread <= np.maximum(rounding, 0.01 * np.median(spread))
    # Where most bands look dependent the cube is simply free of noise.
    return np.flatnonzero(dependent & (dependent.mean() <= 0.5))
