"""A fitted smoke model, its file, and its maps of an image."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import msgspec
import numpy as np

from plumelab.core.curve import Curve
from plumelab.core.files import StrPath, atomic_output, check_output
from plumelab.core.wording import printable
from plumelab.formats.rasters import Raster
from plumelab.formats.reading import read_bytes, reading
from plumelab.model.cube import OpenOptions
from plumelab.mrf.grid import Couplings
from plumelab.smoke.border import WithoutBorder
from plumelab.smoke.features import KINDS
from plumelab.smoke.images import BandList, Image, open_image, where
from plumelab.smoke.labels import SMOKE
from plumelab.smoke.predictor import Predictor, evaluate
from plumelab.smoke.scores import ImageScore, PixelCounts
from plumelab.smoke.settings import SmokeSettings
from plumelab.smoke.smoothing import Smoothing, edge_weights
from plumelab.smoke.stored import check_header

FORMAT, FORMAT_VERSION = "plumelab-smoke-model", 1


class Training(msgspec.Struct, frozen=True, kw_only=True):
    """How a model came about."""

    settings: SmokeSettings
    made_by: str = ""
    images: tuple[str, ...] = ()  # that β was estimated from
    pixels: int = 0
    held_out: str = ""  # how validation was arranged, in words
    validation: tuple[ImageScore, ...] = ()  # these guided the choice of terms and of λ
    test: tuple[ImageScore, ...] = ()  # these guided nothing
    curves: dict[str, Curve] = {}
    searched_share: float = 1.0  # the searched models' weight, against the straight ones'
    effects: dict[str, float] = {}  # each term's standard deviation in log odds, largest first
    skipped: tuple[str, ...] = ()  # a message for each image left out
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Segmentation:
    """The maps of one image, each worked out when first asked for."""

    raster: Raster
    log_odds: np.ndarray  # of smoke before smoothing, (rows, cols)
    edges: Couplings | None  # λ_ij / λ, if the smoothing is adaptive
    smoothing: Smoothing
    cautions: tuple[str, ...] = ()

    @cached_property
    def mask(self) -> np.ndarray:
        """uint8: 1 smoke, 0 clear, 255 no data."""
        return self.smoothing.mask(self.log_odds, self.edges)

    @cached_property
    def probability(self) -> np.ndarray:
        """The autologistic marginal P(smoke); NaN where there is no data."""
        start = self.mask == SMOKE if self.smoothing.decision == "most-probable" else None
        return self.smoothing.marginals(self.log_odds, self.edges, start)

    @cached_property
    def pixel_probability(self) -> np.ndarray:
        """P(smoke) with no smoothing."""
        return (1 + np.tanh(self.log_odds / 2)) / 2

    def score(self, labels: np.ndarray) -> ImageScore:
        logistic = PixelCounts.of(labels, Smoothing().mask(self.log_odds))
        return ImageScore(printable(self.raster.name), logistic, PixelCounts.of(labels, self.mask))


class SmokeModel(msgspec.Struct, frozen=True, kw_only=True):
    """A fitted autologistic regression; `plumelab.smoke.fit` gives its equation."""

    format: str = FORMAT
    version: int = FORMAT_VERSION
    bands: BandList
    needed_bands: tuple[int, ...]  # a pixel that lacks one has no data
    predictor: Predictor
    smoothing: Smoothing
    training: Training

    def __post_init__(self) -> None:
        features = self.predictor.features
        used = {*self.needed_bands, *(feature.band for feature in features)}
        if not all(0 <= band < self.bands.count for band in used) or not all(
            feature.kind in KINDS and feature.scale > 0 for feature in features
        ):
            raise ValueError("its terms do not match its bands")

    def segment(self, image: Image, options: OpenOptions | None = None) -> Segmentation:
        """Map the smoke in one image.

        Parameters
        ----------
        image
            A path, a Raster, or a (rows, cols, bands) array, in the training images' units. Bands
            are matched by wavelength or name where both have them, else by position.
        options
            Which array and band axis to read, where a file does not say.

        Returns
        -------
        Segmentation
            `mask`, `probability` and `pixel_probability`, each (rows, cols). A pixel that lacks a
            needed band, or lies in a black border, has no data.
        """
        opened = open_image(image, options)
        raster = self.bands.arrange(opened)
        (log_odds,), contrast, outside = evaluate(
            raster, [self.predictor], self.needed_bands, self.smoothing.adaptive
        )
        cautions = []
        if isinstance(opened.source, WithoutBorder) and opened.source.found:
            cautions.append(f"{where(raster)} has a black border, which is taken as no data.")
        if outside:
            cautions.append(
                f"{where(raster)} is brighter or darker than anything the model was trained on. "
                "Check its units before trusting its mask."
            )
        if np.isnan(log_odds).all():
            cautions.append(f"{where(raster)} has no pixel with all the model's bands.")
        edges = contrast and edge_weights(contrast)
        return Segmentation(raster, log_odds, edges, self.smoothing, tuple(cautions))

    def save(
        self, path: StrPath, *, overwrite: bool = False, inputs: Iterable[StrPath] = ()
    ) -> None:
        """Write the model as JSON."""
        with atomic_output(check_output(path, overwrite=overwrite, inputs=inputs)) as partial:
            partial.write_bytes(msgspec.json.encode(self))


def load_model(path: StrPath) -> SmokeModel:
    text = read_bytes(path)
    with reading(path, "a smoke model"):
        check_header(text, FORMAT, FORMAT_VERSION)
        return msgspec.json.decode(text, type=SmokeModel)
