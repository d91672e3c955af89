"""The pages that a site's manager reads: what leaks and where, then a page for each plume."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from plumelab.core.wording import bound, counted, listed, number
from plumelab.model.findings import PlumeFinding
from plumelab.reports import summary
from plumelab.reports.catalogue import input_files
from plumelab.reports.document import Block, Bullets, Caution, FactList, Heading, Text
from plumelab.reports.figures import curves, maps
from plumelab.reports.folders import without_folders
from plumelab.reports.geography import Geography, length_text, pixel_text
from plumelab.reports.plots import Figure, Map
from plumelab.reports.tables import Cell, Table
from plumelab.results.result import Result

Blocks = Sequence[Block | None]

_SPELLED_OUT = 8  # limits; more are set as a compact list
_PAGE, _ROW, _LINE, _SMALL_LINE = 7.2, 0.19, 0.17, 0.115  # inches: the room on the first page
_CHARACTERS = 110  # on a line
_SOURCE_COLUMNS = "Plume", "Source", "Gas", "Rate", "Amount (ppm·m)", "Confidence", "Review"
_SOURCE_NOTE = (
    "Confidence is the probability that exactly these gases are present. Amounts are means over "
    "the plume. ± and brackets give 90% intervals."
)


def paragraphs(text: str) -> list[Text]:
    return [Text(line) for line in text.splitlines() if line.strip()]


def first_page(
    result: Result, comments: str = "", with_map: bool = True, end: Blocks = ()
) -> Blocks:
    table = source_table([result])
    by_gas = [] if table else summary.findings(result)
    blocks = [
        table,
        Bullets(by_gas, compact=len(by_gas) > _SPELLED_OUT) if by_gas else None,
        *([Text("Comments", strong=True), *paragraphs(comments)] if comments.strip() else ()),
        *other_gases(result),
        *end,
    ]
    headline = Text(summary.headline(result), strong=True)
    if not with_map:
        return [headline, *blocks]
    figure = maps.findings(result)
    others = [*blocks, headline, *map(Caution, summary.cautions(result))]
    tallest = min(max(_PAGE - sum(map(_height, others)), 1.7), 3.6)
    # The page has the cautions in full.
    panels = [
        replace(panel, tallest=tallest, warning="")
        for panel in figure.panels
        if isinstance(panel, Map)
    ]
    return [headline, replace(figure, panels=panels), *blocks]


def _height(block: Block | None) -> float:
    """Roughly, so that the map can take the room that the rest leaves."""
    match block:
        case Table():
            return _ROW * len(block.rows)
        case FactList():
            return _SMALL_LINE * len(block.items) / 3
        case Bullets():
            lines = sum(len(item) // _CHARACTERS + 1.2 for item in block.items)
            return lines * (_SMALL_LINE if block.compact else _LINE)
        case Text() | Caution():
            return _LINE * (len(block.text) // _CHARACTERS + 1.5)
    return 0


def source_table(results: Sequence[Result]) -> Table | None:
    """Of several cubes, it has a group of rows for each."""
    return sources_of(
        [
            (name, source_rows(result), rate_notes(result))
            for name, result in zip(summary.cube_names(results), results, strict=True)
        ],
        grouped=len(results) > 1,
    )


def sources_of(
    cubes: Sequence[tuple[str, Sequence[Sequence[Cell]], Sequence[str]]], *, grouped: bool
) -> Table | None:
    """From each cube's name, `source_rows` and `rate_notes`."""
    rows = [(*[name] * grouped, *row) for name, own, _ in cubes for row in own]
    note = " ".join(dict.fromkeys([_SOURCE_NOTE, *(note for *_, notes in cubes for note in notes)]))
    columns = *["Cube"] * grouped, *_SOURCE_COLUMNS
    table = Table("Sources", columns, rows, note, key_columns=1 + grouped, whole=True)
    return table if rows else None


def source_rows(result: Result) -> list[Sequence[Cell]]:
    geography, modelled = Geography.of(result), summary.modelled_names(result)
    rows: list[Sequence[Cell]] = []
    for plume in result.plumes:
        where = geography.text(plume.source or plume.centre) + "\u00a0*" * (plume.source is None)
        confidence = (
            summary.probability_text(plume).removesuffix(" probable") if plume.gases else "–"
        )
        confidence += ", poor fit" * (plume.verdict == "poor fit")
        first = (
            summary.plume_name(plume).removeprefix("Plume "),
            where,
            confidence,
            summary.review_text(plume),
        )
        for place, gas in enumerate(plume.gases or [""]):
            name, where, confidence, review = ("",) * 4 if place else first
            alike = [summary.gas_label(each, modelled) for each in plume.alternatives.get(gas, ())]
            label = listed([summary.gas_label(gas, modelled), *alike], "or", most=3)
            amount = summary.amount_text(plume.amounts[gas], "") if gas in plume.amounts else "–"
            rate = summary.rate_text(plume, gas) or "not known"
            label = label if gas else "unidentified gas"
            rows.append((name, where, label, rate, amount, confidence, review))
    return rows


def rate_notes(result: Result) -> list[str]:
    notes = []
    if any(plume.source is None for plume in result.plumes):
        notes.append("*\u00a0The plume's centre: its shape shows no source.")
    if result.settings.wind and result.plumes:
        notes.append(f"Rates are for a wind of {number(result.settings.wind)} m/s, with its error.")
    if any(plume.gases and plume.emission is None for plume in result.plumes):
        notes.append("Rates were not worked out for this run.")
    return [*notes, *filter(None, map(summary.missing_text, result.plumes))]


def other_gases(result: Result) -> Blocks:
    """Every gas that was not named: the doubts first, and none left out."""
    withheld, not_searched, limits = summary.coverage(result)
    blocks: list[Block | None] = []
    for title, lines, _ in (withheld, not_searched):
        blocks += [Text(title, strong=True), Bullets(lines)] if lines else []
    if len(limits.lines) > _SPELLED_OUT:
        rates, modelled = result.rate_limits(), summary.modelled_names(result)
        figures = [
            (
                summary.gas_label(gas, modelled),
                bound(limit, math.ceil)
                + (f" | {bound(rates[gas], math.ceil)}" if gas in rates else ""),
            )
            for gas, limit in result.negatives().limits.items()
        ]
        title = f"{limits.title} above these amounts (ppm·m{' | kg/h' * bool(rates)})"
        figures.sort(key=lambda pair: pair[0].lstrip("0123456789,-").casefold())
        blocks += [Text(title, strong=True), FactList(figures, compact=True)]
    elif limits.lines:
        blocks += [Text(limits.title, strong=True), Bullets(limits.lines)]
    notes = limits.note, not_searched.note, summary.rejected_text(result)
    return [*blocks, Text(" ".join(filter(None, notes)), small=True)]


def run_notes(result: Result) -> list[str]:
    return [without_folders(note, input_files([result])) for note in result.notes]


def plume_pages(result: Result, cube: str = "") -> Blocks:
    if not result.plumes:
        return []
    (whole,), geography = maps.mixture_maps([result], with_truth=False), Geography.of(result)
    return [
        block for plume in result.plumes for block in _page(result, plume, whole, geography, cube)
    ]


def plume_lines(result: Result) -> list[str]:
    """In place of their pages, so that no doubt about a plume is lost with its page."""
    return [
        " ".join(
            [
                summary.plume_summary(plume, result).removesuffix(".") + ".",
                *_doubts(plume),
                *[f"Comment: {plume.comment}"] * bool(plume.comment),
            ]
        )
        for plume in result.plumes
    ]


def _doubts(plume: PlumeFinding) -> list[str]:
    notes = [plume.source_note, *(plume.emission.notes if plume.emission else ()), *plume.notes]
    sentences = (note[0].upper() + note[1:].removesuffix(".") + "." for note in notes if note)
    return list(dict.fromkeys(sentences))


def _page(
    result: Result, plume: PlumeFinding, whole: Map, geography: Geography, cube: str
) -> Iterator[Block | None]:
    modelled = summary.modelled_names(result)
    gases = summary.mixture_label(plume.gases, modelled) if plume.gases else "unidentified gas"
    name = summary.marked(summary.plume_name(plume), plume)
    yield Heading(f"{cube}{' · ' * bool(cube)}{name}: {gases}", new_page=True)
    if summary.verdict_of(plume) != "named":
        yield Caution(summary.reason_text(plume))
    yield FactList(list(_facts(plume, geography, modelled)))
    yield _gas_table(plume, modelled)
    yield maps.close_up(result, plume, whole)
    plots = [curves.evidence_plot(result, plume)] * bool(plume.observed)
    caption = "The plume's spectrum less its background, the fit, and what that leaves over."
    if flux := curves.flux_plot(result, plume):
        plots, caption = [*plots, flux], f"{caption} {curves.FLUX}"
    titled = [replace(plot, title="Flow" if plot is flux else "Spectrum") for plot in plots]
    yield Figure(titled, caption) if plots else None
    if doubts := _doubts(plume):
        yield from (Text("Notes", strong=True), Bullets(doubts))


def _facts(
    plume: PlumeFinding, geography: Geography, modelled: Sequence[str]
) -> Iterator[tuple[str, str]]:
    point, emission = plume.source or plume.centre, plume.emission
    places = geography.degrees_text(point), geography.grid_text(point), pixel_text(point)
    yield "Source" if plume.source else "Centre", "  ·  ".join(filter(None, places))
    size = [counted(plume.area, "pixel")]
    if emission and emission.area:
        size[0] = f"{number(emission.area)} m² ({size[0]})"
    if emission and emission.length:
        size.append(f"{length_text(emission.length)} long")
    if plume.heading is not None:
        size.append(f"blowing {geography.heading_text(point, plume.heading)}")
    yield "Extent", ", ".join(size)
    if plume.gases:
        clauses = summary.probability_text(plume), *summary.rivals(plume, modelled)
        yield "Confidence", "; ".join(clauses)
    yield "Signal", f"{number(plume.signal_to_noise, 2)} times the noise"
    warmth = [summary.temperature_text(plume)]
    if plume.contrast is not None:
        side = "warmer" if plume.contrast > 0 else "cooler"
        warmth.append(f"{abs(plume.contrast):.1f} K {side} than what lies behind it")
    yield "Temperature", "; ".join(filter(None, warmth))
    yield "Review", "; ".join([summary.review_text(plume).removesuffix(", edited"), *plume.changes])
    yield "Comment", plume.comment


def _gas_table(plume: PlumeFinding, modelled: Sequence[str]) -> Table | None:
    rows: list[Sequence[Cell]] = []
    for name in plume.gases:
        amount, gas = plume.amounts.get(name), plume.emission and plume.emission.gases.get(name)
        rows.append(
            (
                summary.gas_label(name, modelled),
                summary.estimate_text(gas.rate, "") if gas and gas.rate else None,
                summary.estimate_text(gas.flow, "") if gas and gas.flow else None,
                gas.mass if gas else None,
                summary.amount_text(amount, "") if amount else None,
                amount.peak if amount else None,
            )
        )
    columns = "Gas", "Rate (kg/h)", "Flow (L/s)", "Mass seen (kg)", "Mean (ppm·m)", "Peak (ppm·m)"
    note = summary.missing_text(plume)
    if any(each.high is None for each in plume.amounts.values()):
        note += " “At least”: the data set no upper limit, so the mass and peak are only a guide."
    return Table("How much", columns, rows, note, whole=True) if rows else None


def review(result: Result) -> Blocks:
    """What was changed, and the answer that it was changed from."""
    if not (result.original and result.edits):
        return []
    own = summary.findings(result.original) or [summary.headline(result.original)]
    reasons = [
        f"Why plume {each.former_id} was rejected: {each.comment}"
        for each in summary.dismissed(result)
        if each.comment
    ]
    return [
        Bullets([*(edit.text for edit in result.edits), *reasons]),
        Text("The method's own answer, before these changes", strong=True),
        Bullets(own),
    ]
