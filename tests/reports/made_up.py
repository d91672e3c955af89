"""Results written by hand, so that every number a report should show is known beforehand."""

from dataclasses import replace

import msgspec
import numpy as np

from plumelab.model.atmosphere import Atmosphere
from plumelab.model.bands import Bands
from plumelab.model.cube import RADIANCE_UNIT, Georeference, OpenOptions
from plumelab.model.emission import Emission, GasEmission, IntervalEstimate
from plumelab.model.findings import Amount, Convergence, Diagnostic, Mixture, PlumeFinding
from plumelab.model.layers import Layers
from plumelab.model.review import Edit
from plumelab.model.settings import Settings
from plumelab.model.truth import Truth
from plumelab.results.result import ChemicalSource, InputFile, Provenance, Result

NAMES = ("ammonia", "ethylene", "methanol")
ODD_NAMES = ('=cmd|"x"!A1 <b>&amp;</b>', "_a $\\frac{ #panic() *b* }, @c", "{{ 7*7 }} 'é' 氨")
HASH = "0123456789abcdef" * 4
BANDS = 24


def layers(shape, count, dtype, patches):
    """`patches` are (layer, top, left, height, width, value)."""
    made = Layers((*shape, count), dtype)
    for index, top, left, height, width, value in patches:
        made.add(index, np.full((height, width), value, dtype), (top, left))
    return made


def box(top, left, height, width):
    """The outline of these pixels."""
    corners = (0, 0), (0, width), (height, width), (height, 0), (0, 0)
    return (tuple((top + row - 0.5, left + col - 0.5) for row, col in corners),)


def blank(method="lasso", shape=(40, 60), names=NAMES, modelled=(), **provenance):
    """A run that found nothing."""
    random = np.random.default_rng(0)
    record = Provenance(
        version="0.1.0",
        started="2026-05-04T10:00:00+00:00",
        seconds=1.5,
        cube_name="flight.hdr",
        cube_files=(InputFile("/data/flight.hdr", 100, HASH),),
        open_options=OpenOptions(),
        thermal=True,
        stored_unit=RADIANCE_UNIT,
        bad_bands=(),
        synthetic=False,
        plumes=(),
        library_paths=("/data/gases",),
        chemicals={name: ChemicalSource("PNNL", name in modelled, True, None) for name in names},
        georeference=None,
    )
    return Result(
        present=layers(shape, len(names), bool, []),
        chemicals=tuple(names),
        settings=Settings(method=method, seed=4711),
        provenance=Provenance(
            **{name: getattr(record, name) for name in record.__struct_fields__} | provenance
        ),
        bands=Bands.from_centres(np.linspace(8, 12, BANDS)),
        signatures=1e-3 * random.random((BANDS, len(names))) ** 4,
        background_mean=np.full(BANDS, 9.0),
        background_covariance=np.diag(np.linspace(0.01, 0.02, BANDS)),
        background_mask=np.ones(shape, bool),
        analysed=np.ones(shape, bool),
        backdrop=random.random(shape, np.float32),
        atmosphere=Atmosphere(np.full(BANDS, 0.8), np.ones(BANDS), 290.0, "stock"),
    )


def with_plumes(names=NAMES, shape=(40, 60), **changes):
    """Plume 1, 10 × 20, holds the first two gases. Plume 2, 5 × 5, is unidentified.

    In truth plume 1 is two columns wider, and plume 2 is of the third gas.
    """
    result = blank("auto", shape, names, **changes)
    first, second, count = names[0], names[1], len(names)
    plume_id = np.zeros(shape, np.int32)
    plume_id[5:15, 10:30], plume_id[30:35, 40:45] = 1, 2
    spectrum = tuple(-100 * result.signatures[:, 0])
    named = PlumeFinding(
        id=1,
        area=200,
        centre=(9.5, 19.5),
        outline=box(5, 10, 10, 20),
        signal_to_noise=42.0,
        identified=True,
        mixtures=(Mixture((first, second), 0.98), Mixture((first,), 0.02)),
        inclusion={first: 1.0, second: 0.98},
        amounts={first: Amount(140, 120, 160, 150), second: Amount(60, 45, 75, 70)},
        temperature=297.0,
        temperature_basis="given",
        contrast=-6.0,
        observed=spectrum,
        fitted=tuple(0.99 * np.array(spectrum)),
    )
    unknown = PlumeFinding(
        id=2,
        area=25,
        centre=(32, 42),
        outline=box(30, 40, 5, 5),
        signal_to_noise=9.0,
        identified=False,
        verdict="unidentified",
        observed=spectrum,
    )
    true = [(0, 5, 10, 10, 22, True), (1, 5, 10, 10, 22, True), (2, 30, 40, 5, 5, True)]
    true_id = plume_id.copy()
    true_id[5:15, 30:32] = 1
    amounts = [(0, 5, 10, 10, 20, 140), (1, 5, 10, 10, 20, 60)]
    return replace(
        result,
        present=layers(shape, count, bool, amounts),
        column_density=layers(shape, count, np.float32, amounts),
        plume_id=plume_id,
        plumes=(named, unknown),
        thermal_contrast=result.backdrop - 7,
        detection_limits={name: 12.0 + place for place, name in enumerate(names)},
        truth=Truth(tuple(names), layers(shape, count, bool, true), true_id),
    )


POOR = "The fit leaves 18% of the signal unexplained."
UNKNOWN = "It has narrow bands that no gas in the library has."
NOT_GAS = {
    "surface": "A smooth emissivity and a temperature explain it better than any gas.",
    "air": "A longer path through the same air explains it.",
    "sensor": "It follows one column of the detector.",
}
MAYBE, FLAT = "it may be in the unidentified plume", "there is too little thermal contrast"


def judged(names=NAMES[:2], each=20, rejected=15, **changes):
    """`with_plumes`, but plume 1 fits poorly, and `each` gases have each other kind of answer."""
    clear, maybe, unchosen = (
        [f"{kind} {place:02}" for place in range(each)] for kind in ("clear", "maybe", "unchosen")
    )
    result = with_plumes([*names[:2], "flat", *clear, *maybe], **changes)
    named, unknown = result.plumes
    candidates = [
        PlumeFinding(
            id=0,
            area=9,
            centre=(19 + 5 * (place // 9), 3 + 6 * (place % 9)),
            outline=box(18 + 5 * (place // 9), 2 + 6 * (place % 9), 3, 3),
            signal_to_noise=300 / (place + 1),
            identified=False,
            verdict=(verdict := list(NOT_GAS)[place % 3]),
            reason=NOT_GAS[verdict],
            observed=tuple(np.sin(np.arange(BANDS) / (place + 2))),
        )
        for place in range(rejected)
    ]
    return replace(
        result,
        plumes=(
            msgspec.structs.replace(named, verdict="poor fit", reason=POOR, source_temperature=320),
            msgspec.structs.replace(unknown, reason=UNKNOWN),
        ),
        rejected=tuple(candidates),
        detection_limits={name: 12.0 + place for place, name in enumerate(clear)},
        withheld_limits=dict.fromkeys(maybe, MAYBE) | {"flat": FLAT},
        not_searched=dict.fromkeys(unchosen, "not chosen") | dict.fromkeys(names[2:], "no bands"),
    )


UTM = Georeference((2.0, 0.0, 500_000.0 - 20, 0.0, -2.0, 10.0), "EPSG:32631")
"""Zone 31's central meridian, 3° east, crosses the equator at plume 1's top-left corner."""


def surveyed(names=NAMES, **changes):
    """`with_plumes` on a map, in a wind, after a review that rejected a third plume."""
    result = with_plumes(names, **{"georeference": UTM} | changes)
    named, unknown = result.plumes
    gas = GasEmission(
        volume=9,
        mass=0.5,
        flow=IntervalEstimate(5, 4, 6),
        rate=IntervalEstimate(13, 10, 16),
        flux=(4, 5, 6),
    )
    emission = Emission(
        pixel_size=2, wind=3, area=800, gases={names[0]: gas}, distances=(5, 15, 25)
    )
    words = {"name": ODD_NAMES[0], "comment": ODD_NAMES[1], "changes": ("outline redrawn",)}
    course = {"source": (9.5, 10.0), "heading": 90.0, "emission": emission}
    false = msgspec.structs.replace(
        named, id=0, former_id=3, status="rejected", outline=box(20, 2, 4, 4), comment="A roof"
    )
    return replace(
        result,
        settings=result.settings.updated(wind=3),
        plumes=(msgspec.structs.replace(named, status="doubtful", **words, **course), unknown),
        rejected=(false,),
        original=result,
        edits=(Edit(text="Plume 3: rejected"),),
    )


def whole_account(result):
    """Words that must appear wherever a `judged` result is shown in full."""
    gases = *result.detection_limits, *result.withheld_limits, *result.not_searched
    return [*gases, "(poor fit)", POOR, UNKNOWN, MAYBE, FLAT, "not chosen", "outside the library"]


def unconverged(names=NAMES, shape=(40, 60), **changes):
    trace = f"area: {names[0]}"
    patch = [(0, 5, 10, 10, 20, 0.75)]
    verdict = "Not converged after 50 sweeps: the chains disagree."
    return replace(
        blank("sbims", shape, names, **changes),
        present=layers(shape, len(names), bool, patch),
        inclusion=layers(shape, len(names), np.float32, patch),
        traces={trace: np.random.default_rng(1).normal(200, 5, (4, 50)), "flat": np.ones((4, 50))},
        convergence=Convergence(
            False,
            verdict,
            50,
            20,
            (Diagnostic(trace, 1.4, 1.6, 12.0, True), Diagnostic("flat", None, None, None, True)),
        ),
    )
