"""Everything that decides a smoke fit. The command line and the window are generated from this."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from plumelab.core.errors import PlumelabError

SEARCH_CURVE = "Genetic search"  # the one curve of a fit that is not against λ


def _about(title: str, description: str, **limits: Any) -> Meta:
    return Meta(title=title, description=description, **limits)


class SmokeSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    estimator: Annotated[
        Literal["plug-in", "pseudolikelihood", "logistic"],
        _about("Estimator", "plug-in tunes λ on held-out images; logistic fixes λ at 0"),
    ] = "plug-in"
    variant: Annotated[
        Literal["plus-minus", "zero-one", "centred-plus-minus", "centred-zero-one"],
        _about("Variant", "coding and centring of the model"),
    ] = "plus-minus"
    criterion: Annotated[
        Literal["iou", "error"],
        _about("Tune for", "overlap with the labelled smoke, or the overall error rate"),
    ] = "iou"
    decision: Annotated[
        Literal["most-probable", "marginal"],
        _about("Decision", "the exact most probable map, or marginal probability above ½"),
    ] = "most-probable"
    coupling: Annotated[
        Annotated[float, Meta(ge=0, le=1000)] | None,
        _about("Coupling λ", "how strongly neighbours agree; tuned unless given"),
    ] = None
    piecewise: Annotated[
        bool, _about("Piecewise-linear terms", "let each effect bend; otherwise it is straight")
    ] = True
    interactions: Annotated[bool, _about("Interactions", "offer pairs of features")] = True
    neighbourhood: Annotated[
        bool, _about("Neighbourhood features", "offer each band's local means and texture")
    ] = True
    per_image: Annotated[
        bool, _about("Per-image features", "offer each band relative to its image's median")
    ] = True
    adaptive: Annotated[
        bool, _about("Adaptive smoothing", "try a weaker λ across edges in the image")
    ] = True
    shift: Annotated[
        bool, _about("Tune the intercept", "offset smoothing's bias towards the commoner class")
    ] = True
    averaging: Annotated[
        bool, _about("Average models", "blend searched and straight-line fits, as validation says")
    ] = True
    generations: Annotated[
        int, _about("Generations", "of the genetic search; 0 keeps every term", ge=0, le=10**4)
    ] = 20
    pixels: Annotated[
        int, _about("Sampled pixels", "over all images, for estimating β", ge=100, le=10**6)
    ] = 24_000
    seed: Annotated[int, _about("Seed", "for random draws", ge=0, le=2**31 - 1)] = 0

    def updated(self, **changes: Any) -> "SmokeSettings":
        """A copy with `changes`, every value checked against its limits."""
        values = msgspec.structs.asdict(self) | changes
        plain = {name: v.item() if hasattr(v, "item") else v for name, v in values.items()}
        try:
            return msgspec.convert(plain, SmokeSettings)
        except msgspec.ValidationError as error:
            raise PlumelabError(f"Bad setting: {error}.") from error


class MaskCoding(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What a mask's values mean. With no values given, they are inferred."""

    smoke: tuple[float, ...] = ()
    unknown: tuple[float, ...] = ()
    no_data: Literal["unknown", "clear", "smoke"] = "unknown"  # the file's own no-data pixels
