"""A result in words, the same in the window, on the command line and in reports."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from plumelab.methods.table import METHODS
from plumelab.reports.wording import bound, counted, listed, number, percent, printable
from plumelab.runs.findings import Amount, Findings, PlumeFinding
from plumelab.runs.result import Result

_CONFIDENT = 0.9  # below this, the best mixture's own probability is spelled out
_MOST_SKEW = 2.0  # an interval more lopsided than this is given by its ends, not as ±


def method_title(result: Result) -> str:
    method = METHODS.get(result.settings.method)
    return method.title if method else result.settings.method


def cube_names(results: Sequence[Result]) -> list[str]:
    """Each run's cube, with as many of its folders as tell different files apart."""
    records = [result.provenance for result in results]
    paths = [Path(each.cube_files[0].path) for each in records if each.cube_files]
    depth = 1
    while len({path.parts[-depth:] for path in paths}) < len(set(paths)):
        depth += 1
    return [
        str(Path(*Path(each.cube_files[0].path).parts[-depth:]))
        if each.cube_files and depth > 1
        else each.cube_name
        for each in records
    ]


def run_names(results: Sequence[Result]) -> list[str]:
    """A different name for each run: its method, then its cube and number only where needed."""
    cubes = cube_names(results)
    several = len(set(cubes)) > 1
    names = [
        method_title(result) + f", {cube}" * several
        for result, cube in zip(results, cubes, strict=True)
    ]
    uses = Counter(names)
    return [
        f"{name} (run {place})" if uses[name] > 1 else name for place, name in enumerate(names, 1)
    ]


def modelled_names(result: Result) -> list[str]:
    return [name for name in result.chemicals if result.provenance.chemicals[name].modelled]


def gas_label(name: str, modelled: Collection[str] = ()) -> str:
    return f"{name} (modelled)" if name in modelled else name


def mixture_label(chemicals: Sequence[str], modelled: Collection[str] = ()) -> str:
    return " + ".join(gas_label(name, modelled) for name in chemicals) or "no gas"


def amount_text(amount: Amount, unit: str = " ppm·m") -> str:
    """The mean and its 90% interval, to no more digits than the interval supports."""
    if amount.high is None or not math.isfinite(amount.high):
        return f"at least {bound(amount.low, math.floor)}{unit}"
    below, above = amount.mean - amount.low, amount.high - amount.mean
    if min(below, above) <= 0 or max(below, above) > _MOST_SKEW * min(below, above):
        ends = f"{bound(amount.low, math.floor)} to {bound(amount.high, math.ceil)}"
        return f"{number(amount.mean, 2)}{unit} ({ends})"
    half = (below + above) / 2
    decimals = 1 - math.floor(math.log10(half))
    figures = (f"{round(value, decimals):,.{max(decimals, 0)}f}" for value in (amount.mean, half))
    return " ± ".join(figures) + unit


def plume_name(plume: PlumeFinding) -> str:
    if plume.id:
        return f"Plume {plume.id}"
    return "Pixel" if plume.area == 1 else "Region"


def plume_gases(plume: PlumeFinding) -> tuple[str, ...]:
    """The gases a plume is said to hold: none if it is unidentified."""
    return plume.mixtures[0].chemicals if plume.identified and plume.mixtures else ()


def plume_summary(plume: PlumeFinding, result: Result | None = None) -> str:
    """Such as "Plume 2: ammonia 140 ± 20 ppm·m and ethylene 60 ± 15; runner-up ammonia alone, 2%".

    Given the `result`, modelled signatures are marked.
    """
    if not plume.identified or not plume.mixtures:
        return f"{plume_name(plume)}: unidentified; no mixture in the library explains it"
    modelled = modelled_names(result) if result else ()
    best, *others = plume.mixtures

    gases, unit = [], " ppm·m"
    for name in best.chemicals:
        gases.append(gas_label(name, modelled))
        if name in plume.amounts:
            gases[-1] += f" {amount_text(plume.amounts[name], unit)}"
            unit = ""
    clauses = [listed(gases) or "no gas"]
    if best.probability < _CONFIDENT:
        clauses[0] += f", {percent(best.probability)} probable"

    for name in best.chemicals:
        if alike := plume.alternatives.get(name):
            rivals = listed((gas_label(each, modelled) for each in alike), "or", most=3)
            clauses.append(f"{name} cannot be told from {rivals}")
    if others:
        second, verb = others[0].chemicals, ""
        if best.chemicals and set(second) > set(best.chemicals):
            second, verb = tuple(name for name in second if name not in best.chemicals), "adds "
        named = listed(gas_label(name, modelled) for name in second) or "no gas"
        alone = " alone" if len(others[0].chemicals) == 1 and len(best.chemicals) > 1 else ""
        clauses.append(f"runner-up {verb}{named}{alone}, {percent(others[0].probability)}")
    return f"{plume_name(plume)}: {'; '.join(clauses)}"


def temperature_text(plume: PlumeFinding) -> str:
    """The temperature behind a plume's amounts, and where it came from."""
    if plume.temperature is None:
        return ""
    basis = f" ({plume.temperature_basis})" if plume.temperature_basis else ""
    return f"{plume.temperature:.1f} K{basis}"


def gas_areas(result: Findings) -> dict[int, int]:
    """The pixels called for each chemical that was found, by its index, the largest first."""
    areas = {
        # A lone patch, which is usual, spares making a map the size of the cube.
        index: int(np.count_nonzero(result.present.plane(index) if others else values))
        for index, ((_, values), *others) in sorted(result.present.patches.items())
    }
    return dict(sorted(areas.items(), key=lambda item: -item[1]))


def limit_text(limit: float) -> str:
    if not math.isfinite(limit):
        return "not detectable in this scene"
    return f"not detected above {bound(limit, math.ceil)} ppm·m"


def negatives(result: Result, most: int | None = None) -> list[str]:
    """For each candidate that was not found, how much would have been seen; the lowest first."""
    unexcluded = {result.chemicals[index] for index in result.present.occupied}
    for plume in result.plumes:
        unexcluded.update(*(plume.alternatives.get(name, ()) for name in plume_gases(plume)))
    modelled = modelled_names(result)
    limits = sorted(result.detection_limits.items(), key=lambda item: item[1])
    lines = [
        f"{gas_label(name, modelled)}: {limit_text(limit)}"
        for name, limit in limits
        if name not in unexcluded
    ]
    if most is None or len(lines) <= most + 1:
        return lines
    # The best limits alone would flatter the run.
    return [
        *lines[:most],
        f"… and {len(lines) - most:,} more, the hardest to see being {lines[-1]}",
    ]


def headline(result: Result) -> str:
    """One sentence. A negative says how far it can be trusted."""
    analysed = int(np.count_nonzero(result.analysed))
    pixels = counted(analysed, "pixel")
    if not analysed:
        return "No pixel could be analysed, so nothing is known about gas here."
    if result.plumes:
        unknown = sum(not plume.identified for plume in result.plumes)
        of_them = f", {unknown:,} unidentified" if unknown else ""
        return f"{counted(len(result.plumes), 'plume')} found in {pixels}{of_them}."
    alarms = int(np.count_nonzero(result.alarms()))
    if result.scores is not None:
        rate = number(result.settings.false_alarm_rate)
        return (
            f"{alarms:,} of {pixels} exceed a threshold set for a false-alarm rate of {rate} "
            "per pixel."
        )
    if alarms:
        share = number(100 * alarms / analysed, 2)
        return f"Gas called in {alarms:,} of {pixels} ({share}%)."
    if result.detection_limits:
        return f"No plume found in {pixels}, down to the detection limit given for each gas."
    return f"No gas called in {pixels}. This run sets no detection limit, so it is no all-clear."


def findings(result: Result) -> list[str]:
    """A line per plume or, from a method that works pixel by pixel, per gas."""
    if result.plumes:
        return [plume_summary(plume, result) for plume in result.plumes]
    labels = result.labels
    return [
        f"{labels[index]}: {counted(area, 'pixel')}" for index, area in gas_areas(result).items()
    ]


def cautions(result: Result) -> list[str]:
    """What a reader must know before trusting the findings."""
    found, provenance = [], result.provenance
    if provenance.plumes:
        embedded = counted(len(provenance.plumes), "simulated plume")
        found.append(f"Synthetic: the cube holds {embedded}, embedded by Plumelab.")
    elif provenance.synthetic:
        found.append("Synthetic: the cube is simulated, or holds simulated plumes.")
    if modelled := modelled_names(result):
        found.append(
            f"Modelled signatures, not measurements: {listed(modelled, most=5)}. "
            "Names and amounts that rest on them are approximate."
        )
    if result.convergence and not result.convergence.converged:
        verdict = result.convergence.verdict
        said = verdict.lower().startswith("not converged")
        found.append(verdict if said else f"Not converged: {verdict}")
    return found


def convergence_text(result: Findings) -> str:
    """The verdict, unless it is among the cautions, and the thesis's own statistic."""
    if not (convergence := result.convergence):
        return ""
    monitored = (each.gelman_rubin for each in convergence.diagnostics if each.monitored)
    sentences = [convergence.verdict] if convergence.converged else []
    if ratios := [ratio for ratio in monitored if ratio is not None]:
        sentences.append(f"Gelman–Rubin is at most {max(ratios):.3f}.")
    return " ".join(sentences)


def score_text(result: Result) -> str:
    """Empty without a truth."""
    if not (score := result.score):
        return ""
    figures = {
        "MCC": score.mcc,
        "ACC": score.accuracy,
        "detection rate": score.detection_rate,
        "false-alarm rate": score.false_alarm_rate,
        "Dice": score.dice,
    }
    known = (
        f"{name} {number(value) if name == 'false-alarm rate' else f'{value:.4f}'}"
        for name, value in figures.items()
        if value is not None and (names_gases(result) or name.endswith("rate"))
    )
    return f"Against the truth: {', '.join(known)}."


def result_summary(result: Result, most: int = 12) -> str:
    """Cautions, findings, negatives, convergence and scores as lines for a terminal."""
    lines = [*(f"Caution: {caution}" for caution in cautions(result)), headline(result)]
    lines += [
        f"  {line}" for line in (*shortened(findings(result), most), *negatives(result, most))
    ]
    lines += filter(None, (convergence_text(result), score_text(result)))
    return "\n".join(map(printable, lines))


def shortened(lines: Sequence[str], most: int) -> list[str]:
    if len(lines) <= most + 1:
        return list(lines)
    return [*lines[:most], f"… and {len(lines) - most:,} more"]


def names_gases(result: Result) -> bool:
    """False for a detector such as RX, whose alarms say only that a pixel is unusual."""
    return result.scores is None or result.plume_id is None


def score_names(result: Result) -> tuple[str, ...]:
    """What each layer of a detector's scores responds to."""
    return result.labels if names_gases(result) else ("Any gas",)


def amount_basis(result: Result) -> str:
    """What the amounts mean and assume; empty if there are none."""
    measured = [plume for plume in result.plumes if plume.amounts]
    if not measured:
        return ""
    meaning = "Amounts are means over each plume, with 90% intervals"
    temperatures = {temperature_text(plume) for plume in measured} - {""}
    if len(temperatures) == 1:
        return f"{meaning}, for a plume temperature of {temperatures.pop()}."
    return f"{meaning}. They depend on each plume's temperature, given below."
