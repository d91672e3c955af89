"""A result in words, the same in the window, on the command line and in reports."""

import math
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from plumelab.core.wording import bound, counted, listed, number, percent, printable
from plumelab.methods.table import METHODS, SCREENING_NOTE
from plumelab.model.emission import IntervalEstimate
from plumelab.model.findings import (
    GAS_VERDICTS,
    THRESHOLD_SCALE,
    Amount,
    Findings,
    PlumeFinding,
    Verdict,
)
from plumelab.model.names import gas_label as _label
from plumelab.model.names import name_key
from plumelab.reports.folders import distinct_names
from plumelab.results.result import Result

_MOST_SKEW = 2.0  # an interval more lopsided than this is given by its ends, not as ±
OUTSIDE_LIBRARY = "Gases outside the library were not searched for by name."
_TESTED_LIMITS = (
    "A limit is the mean amount in a plume of 10 × 10 pixels that this method finds 19 times in 20 "
    "in this cube."
)
_UNTESTED_LIMITS = (
    "These limits were computed and not tested, as in every result of Plumelab 0.2.0 or earlier. "
    "More gas than this may be present: run it again."
)


def method_title(result: Result) -> str:
    method = METHODS.get(result.settings.method)
    return method.title if method else result.settings.method


def cube_names(results: Sequence[Result]) -> list[str]:
    """Each run's cube, with as many of its folders as tell different files apart."""
    records = [result.provenance for result in results]
    names = iter(distinct_names([each.cube_files[0].path for each in records if each.cube_files]))
    found = [next(names) if each.cube_files else "" for each in records]
    return [
        name if len(Path(name).parts) > 1 else each.cube_name
        for name, each in zip(found, records, strict=True)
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
    return _label(name, name in modelled)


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


def estimate_text(estimate: IntervalEstimate, unit: str) -> str:
    return amount_text(Amount(estimate.value, estimate.low, estimate.high, estimate.value), unit)


def rate_text(plume: PlumeFinding, gas: str) -> str:
    """In kg/h or, without a molar mass, in litres a second. Empty if neither is known."""
    found = plume.emission.gases.get(gas) if plume.emission else None
    if found and found.rate:
        return estimate_text(found.rate, " kg/h")
    return estimate_text(found.flow, " L/s") if found and found.flow else ""


def missing_text(plume: PlumeFinding) -> str:
    """What a named plume's rate still needs, as a sentence; empty if nothing."""
    missing = plume.emission.missing if plume.emission and plume_gases(plume) else ()
    return f"A rate in kg/h needs {listed(missing)}." if missing else ""


def verdict_of(plume: PlumeFinding) -> Verdict:
    """The default verdict, "named", holds only if a gas is named."""
    if plume.verdict != "named" or plume_gases(plume):
        return plume.verdict
    return "nothing" if plume.identified and plume.mixtures else "unidentified"


def verdict_text(plume: PlumeFinding) -> str:
    if plume.status == "rejected":
        return "rejected by the analyst"
    if (verdict := verdict_of(plume)) == "nothing":
        return "like its background"
    return verdict if verdict in GAS_VERDICTS else f"not gas ({verdict})"


def marked(label: object, plume: PlumeFinding) -> str:
    """Whatever stands for a plume with a poor fit, or one that the analyst doubts, says so."""
    doubts = [each for each in (plume.verdict, plume.status) if each in ("poor fit", "doubtful")]
    return f"{label} ({', '.join(doubts)})" if doubts else str(label)


def plume_name(plume: PlumeFinding) -> str:
    if plume.id:
        return f"Plume {plume.id}" + f" “{plume.name}”" * bool(plume.name)
    return "Pixel" if plume.area == 1 else "Region"


def review_text(plume: PlumeFinding) -> str:
    status = "not reviewed" if plume.status == "unreviewed" else plume.status
    return status + ", edited" * bool(plume.changes)


def candidate_name(place: int) -> str:
    """Of `Findings.rejected[place]`, which has no id."""
    return f"Candidate {place + 1}"


def reason_text(plume: PlumeFinding) -> str:
    if not plume.reason and verdict_of(plume) == "unidentified":
        return "No mixture in the library explains it."
    return plume.reason


def plume_gases(plume: PlumeFinding) -> tuple[str, ...]:
    """The gases a plume is said to hold: none if it is unidentified."""
    return plume.gases


def plume_summary(plume: PlumeFinding, result: Result | None = None) -> str:
    """Such as "Plume 2: ammonia 140 ± 20 ppm·m and ethylene 60 ± 15, 98% probable".

    Given the `result`, modelled signatures are marked.
    """
    return f"{marked(plume_name(plume), plume)}: {plume_text(plume, result)}"


def plume_text(plume: PlumeFinding, result: Result | None = None) -> str:
    """The gases or else the verdict, with the reason unless they are plainly named."""
    modelled = modelled_names(result) if result else ()
    text = _gases_text(plume, modelled) if plume_gases(plume) else verdict_text(plume)
    if plume.status == "rejected" and plume_gases(plume):
        text = f"{verdict_text(plume)}; the method found {text}"
    reason = "" if verdict_of(plume) == "named" else reason_text(plume)
    return f"{text}. {reason}" if reason else text


def _gases_text(plume: PlumeFinding, modelled: Collection[str]) -> str:
    named, gases, unit = plume_gases(plume), [], " ppm·m"
    for name in named:
        gases.append(gas_label(name, modelled))
        if name in plume.amounts:
            gases[-1] += f" {amount_text(plume.amounts[name], unit)}"
            unit = ""
        if rate := rate_text(plume, name):
            gases[-1] += f" ({rate})"
    return "; ".join([f"{listed(gases)}, {probability_text(plume)}", *rivals(plume, modelled)])


def probability(plume: PlumeFinding) -> float | None:
    """That the gases named, and no others, are the right ones. The analyst's choice has none."""
    return plume.mixtures[0].probability if plume.gases and plume.given.gases is None else None


def probability_text(plume: PlumeFinding) -> str:
    share = probability(plume)
    return "the analyst's choice" if share is None else f"{percent(share)} probable"


def rivals(plume: PlumeFinding, modelled: Collection[str] = ()) -> list[str]:
    """A clause for each look-alike of the gases named, and one for the second-best mixture."""
    best, clauses = plume_gases(plume), []
    for name in best:
        if alike := plume.alternatives.get(name):
            others = listed((gas_label(each, modelled) for each in alike), "or", most=3)
            clauses.append(f"{gas_label(name)} cannot be told from {others}")
    if probability(plume) is not None and len(plume.mixtures) > 1:
        second = plume.mixtures[1]
        extra = [name for name in second.chemicals if name not in best]
        adds = set(second.chemicals) > set(best)
        held = listed(gas_label(name, modelled) for name in (extra if adds else second.chemicals))
        claim = f"it also holds {held}" if adds else f"it is {held or 'no gas'}"
        claim += "" if adds or not held else " instead" if extra else " alone"
        clauses.append(f"the chance that {claim} is {percent(second.probability)}")
    return clauses


def temperature_text(plume: PlumeFinding) -> str:
    """The temperature behind a plume's amounts, and where it came from."""
    if plume.temperature is None:
        return ""
    basis = f" ({plume.temperature_basis})" if plume.temperature_basis else ""
    source = plume.source_temperature
    cooling = "" if source is None else f"{source:.1f} K at the source, cooling to "
    return f"{cooling}{plume.temperature:.1f} K{basis}"


def gas_areas(result: Findings) -> dict[int, int]:
    """The pixels called for each chemical that was found, by its index, the largest first."""
    areas = {
        # A lone patch, which is usual, spares making a map the size of the cube.
        index: int(np.count_nonzero(result.present.plane(index) if others else values))
        for index, ((_, values), *others) in sorted(result.present.patches.items())
    }
    return dict(sorted(areas.items(), key=lambda item: -item[1]))


class Statement(NamedTuple):
    title: str
    lines: Sequence[str]
    note: str = ""


class Coverage(NamedTuple):
    """What a run says of the gases that it did not name, doubts first. A part may be empty."""

    withheld: Statement
    not_searched: Statement
    limits: Statement

    def said(self) -> list[Statement]:
        return [each for each in self if each.lines or each.note]


def coverage(result: Result, search: str = "") -> Coverage:
    """Every gas or, with a `search`, those whose names hold it."""
    modelled, withheld = modelled_names(result), result.negatives().withheld

    def wanted(name: str) -> bool:
        return name_key(search) in name_key(name)

    def by_reason(reasons: Mapping[str, str]) -> list[str]:
        groups: dict[str, list[str]] = {}
        for name, reason in reasons.items():
            if wanted(name):
                groups.setdefault(reason, []).append(gas_label(name, modelled))
        lines = []
        for reason, names in groups.items():
            each = "for each, " if len(names) > 1 and re.search(r"\bits?\b", reason) else ""
            lines.append(f"{listed(names, most=len(names))}: {each}{reason}")
        return lines

    lines = [
        f"{gas_label(name, modelled)}: not detected above {limit}"
        for name, limit in limit_texts(result).items()
        if wanted(name)
    ]
    unrecorded = "This older result does not record which of the library's gases were left out. "
    return Coverage(
        Statement("Not ruled out", by_reason(withheld)),
        Statement(
            "Not searched for",
            by_reason(result.not_searched),
            unrecorded * result.from_version_1 + OUTSIDE_LIBRARY,
        ),
        Statement(
            "Not detected" + ", by untested limits" * result.from_version_1,
            lines,
            limit_basis(result) if lines else "",
        ),
    )


def limit_texts(result: Result) -> dict[str, str]:
    """Each earned limit, rounded up, and as a leak if the wind is known."""
    rates = result.rate_limits()
    return {
        gas: f"{bound(limit, math.ceil)} ppm·m"
        + (f" or {bound(rates[gas], math.ceil)} kg/h" if gas in rates else "")
        for gas, limit in result.negatives().limits.items()
    }


def limit_basis(result: Result) -> str:
    leaks = " In kg/h, it is the leak that would keep such a plume filled in this wind."
    tested = _TESTED_LIMITS + leaks * bool(result.rate_limits())
    return _UNTESTED_LIMITS if result.from_version_1 else tested


def dismissed(result: Findings) -> list[PlumeFinding]:
    """The plumes that the analyst rejected."""
    return [each for each in result.rejected if each.status == "rejected"]


def rejected_text(result: Findings) -> str:
    """Empty if no candidate was rejected."""
    if not result.rejected:
        return ""
    kinds = Counter(
        "by the analyst" if each.status == "rejected" else each.verdict for each in result.rejected
    ).most_common()
    tally = ", ".join(f"{count:,} {kind}" for kind, count in kinds)
    return f"{counted(len(result.rejected), 'candidate')} judged not to be gas: {tally}."


def headline(result: Result) -> str:
    """What was found, and how far the absence of anything else can be trusted."""
    count = len(dismissed(result))
    return _headline(result) + f" The analyst rejected {counted(count, 'plume')}." * bool(count)


def _headline(result: Result) -> str:
    analysed = int(np.count_nonzero(result.analysed))
    pixels = counted(analysed, "pixel")
    if not analysed:
        return "No pixel could be analysed, so nothing is known about gas here."
    alarms, doubts = int(np.count_nonzero(result.alarms())), _doubts(result)
    if result.plumes:
        verdicts = Counter[str](map(verdict_of, result.plumes))
        found = f"{counted(len(result.plumes), 'plume')} found in {pixels}"
        for verdict, words in (("poor fit", "with a poor fit"), ("unidentified", "unidentified")):
            found += f", {verdicts[verdict]:,} {words}" * (verdict in verdicts)
    elif THRESHOLD_SCALE in result.chosen:
        found = f"{alarms:,} of {pixels} exceed a threshold set by hand"
    elif result.scores is not None:
        rate = number(result.settings.false_alarm_rate)
        found = (
            f"{alarms:,} of {pixels} exceed a threshold set for a false-alarm rate of {rate} "
            "per pixel"
        )
    elif alarms:
        found = f"Gas called in {alarms:,} of {pixels} ({number(100 * alarms / analysed, 2)}%)"
    elif doubts:
        found = f"nothing was found in {pixels}"
    else:
        return f"No plume found in {pixels}, down to the detection limit given for each gas."
    if not (alarms or result.plumes):
        return f"No all-clear: {found}, but {doubts}."
    return f"{found}; {doubts}." if doubts else f"{found}."


def _doubts(result: Result) -> str:
    """Why what was not found may still be there, as a clause; empty if every gas is settled."""
    limits, withheld = result.negatives()
    doubts = []
    sets_limits = result.detection_limits or result.withheld_limits
    if not sets_limits and (withheld or not result.plumes):
        doubts.append("this run sets no detection limit")
    elif withheld:
        doubts.append(f"{counted(len(withheld), 'gas', 'gases')} cannot be ruled out")
    if result.not_searched:
        count = counted(len(result.not_searched), "library gas was", "library gases were")
        doubts.append(f"{count} not searched for")
    if limits and result.from_version_1:
        doubts.append("the limits were computed and not tested")
    return listed(doubts)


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
    lines += [f"  {line}" for line in shortened(findings(result), most)]
    lines += filter(None, [*dict.fromkeys(map(missing_text, result.plumes)), rejected_text(result)])
    lines += [note for note in result.notes if note.startswith(SCREENING_NOTE)]
    for title, entries, note in coverage(result).said():
        lines += [f"{title}:", *(f"  {line}" for line in (*entries, note) if line)]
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
    return f"{meaning}. They depend on each plume's temperature."
