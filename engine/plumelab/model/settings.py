"""Everything that decides a run. The command line and the window are generated from this."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from plumelab.core.errors import PlumelabError


def _about(title: str, description: str, group: str, **limits: Any) -> Meta:
    """`group` says which methods use the setting; see `Method.setting_groups`."""
    return Meta(title=title, description=description, extra={"group": group}, **limits)


Count = Annotated[int, Meta(ge=1, le=10**7)]
Kelvin = Annotated[float, Meta(ge=100, le=2000)]
Penalty = Annotated[float, Meta(ge=0, le=1e12)]


class Settings(
    msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, repr_omit_defaults=True
):
    """A setting left at None is chosen from the data."""

    method: str = "auto"
    preset: Annotated[
        Literal["default", "thesis", "classic"],
        _about(
            "Preset",
            "'thesis' for the published priors, every candidate and one Gaussian background; "
            "'classic' is the same, but shortlists a library that is too large",
            "identifier",
        ),
    ] = "default"
    keep: Annotated[
        str,
        _about("Keep", "gases that the screening must not set aside, with ; between", "identifier"),
    ] = ""

    background: Annotated[
        Literal["clean", "all"],
        _about("Background", "take it from plume-free pixels, or all as the thesis does", "scene"),
    ] = "clean"
    background_rank: Annotated[
        Annotated[int, Meta(ge=0, le=10**5)] | None,
        _about("Background rank", "modes kept by dominant-mode rejection", "scene"),
    ] = None
    atmosphere: Annotated[
        str,
        _about(
            "Atmosphere",
            "'scene' to estimate it, 'stock' for side views, 'none', or a transmittance file",
            "scene",
        ),
    ] = "scene"
    air_temperature: Annotated[Kelvin | None, _about("Air temperature", "kelvin", "scene")] = None
    seed: Annotated[int, _about("Seed", "for random draws", "scene", ge=0, le=2**31 - 1)] = 0
    threads: Annotated[
        Count | None, _about("Threads", "all cores by default; never changes a result", "scene")
    ] = None

    plume_temperature: Annotated[
        Kelvin | None, _about("Plume temperature", "kelvin; amounts depend on it", "amounts")
    ] = None
    wind: Annotated[
        Annotated[float, Meta(gt=0, le=100)] | None,
        _about("Wind speed", "m/s across the view, at the plume; for emission rates", "amounts"),
    ] = None
    wind_error: Annotated[
        Annotated[float, Meta(ge=0, le=100)] | None,
        _about("Wind error", "m/s, one standard deviation; 10% unless given", "amounts"),
    ] = None
    pixel_size: Annotated[
        Annotated[float, Meta(gt=0, le=1e5)] | None,
        _about("Pixel size", "metres at the plume; from the map unless given", "amounts"),
    ] = None
    plume_range: Annotated[
        Annotated[float, Meta(gt=0, le=1e8)] | None,
        _about("Range", "metres to the plume; with the IFOV, gives the pixel size", "amounts"),
    ] = None
    ifov: Annotated[
        Annotated[float, Meta(gt=0, le=1000)] | None,
        _about("IFOV", "one pixel's field of view, in milliradians", "amounts"),
    ] = None

    decision: Annotated[
        Literal["median", "most-probable"],
        _about("Decision", "inclusion above ½, or the most probable mixture", "bayesian"),
    ] = "median"
    require_gas: Annotated[
        bool,
        _about(
            "Assume gas is present",
            "in every pixel of a region known to hold a plume",
            "identifier",
        ),
    ] = False

    prior_a: Annotated[
        float, _about("Prior a", "Beta-binomial weight on presence", "independent", gt=0, le=1e9)
    ] = 1.0
    prior_b: Annotated[
        float, _about("Prior b", "Beta-binomial weight on absence", "independent", gt=0, le=1e9)
    ] = 1.0
    sample: Annotated[
        bool,
        _about(
            "Always run chains", "for their traces, even where the answer is exact", "independent"
        ),
    ] = False
    alpha0: Annotated[
        dict[str, Annotated[float, Meta(ge=-100, le=100)]],
        _about("Prior mean α₀", "per chemical; negative for an unlikely one, 0 by default", "gmrf"),
    ] = {}
    coupling: Annotated[
        float,
        _about("Coupling λ", "pull between neighbours, ±1 coding", "autologistic", ge=0, le=5),
    ] = 0.7

    chains: Annotated[int, _about("Chains", "from dispersed starts", "sampler", ge=2, le=64)] = 4
    min_sweeps: Annotated[Count, _about("Fewest sweeps", "per chain", "sampler")] = 100
    max_sweeps: Annotated[
        Count, _about("Most sweeps", "per chain; then the run stops, unconverged", "sampler")
    ] = 1000
    target_rhat: Annotated[
        float, _about("Target R-hat", "rank-normalised, split", "sampler", gt=1, le=10)
    ] = 1.05
    target_draws: Annotated[
        Count, _about("Effective draws", "needed of each monitored trace", "sampler")
    ] = 100

    kappa_percent: Annotated[
        Annotated[float, Meta(ge=0, le=1e9)] | None,
        _about("Nonlinearity κ", "prior mean, in percent; the thesis uses 1, 5, 10, 20", "gp"),
    ] = None
    lasso_penalty: Annotated[
        Penalty | None, _about("LASSO penalty", "η or ξ; by BIC unless given", "lasso")
    ] = None
    fusion_penalty: Annotated[
        Penalty | None, _about("Fusion penalty", "ζ; by BIC unless given", "fusion")
    ] = None
    false_alarm_rate: Annotated[
        float, _about("False-alarm rate", "per pixel; sets the threshold", "detector", gt=0, lt=1)
    ] = 1e-3

    def updated(self, **changes: Any) -> "Settings":
        """A copy with `changes`, every value checked against its limits."""
        # NumPy scalars and paths are natural arguments in a script.
        values = msgspec.to_builtins(
            msgspec.structs.asdict(self) | changes,
            enc_hook=lambda value: value.item() if hasattr(value, "item") else str(value),
        )
        try:
            return msgspec.convert(values, Settings)
        except msgspec.ValidationError as error:
            raise PlumelabError(f"Bad setting: {error}.") from error
