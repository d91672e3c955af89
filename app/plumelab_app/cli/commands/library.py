"""`plumelab library`: the chemicals in signature files and folders."""

import json
from argparse import ArgumentParser, Namespace
from typing import Any

from plumelab.model.library import Library, peak
from plumelab.model.names import gas_label
from plumelab_app.cli import inputs


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "library", nargs="+", metavar="PATH", help="a signature file or folder, or 'starter'"
    )
    parser.add_argument("--json", action="store_true", help="print a list for a script to read")
    parser.add_argument(
        "--search", default="", metavar="TEXT", help="part of a name, formula or CAS number"
    )
    inputs.add_chemical_options(parser)


def run(arguments: Namespace) -> None:
    library = inputs.library_from(arguments)
    records = [_record(library, name) for name in library.search(arguments.search)]
    print(json.dumps(records, indent=2) if arguments.json else "\n".join(_table(records)))


def _record(library: Library, name: str) -> dict[str, Any]:
    signature = library[name]
    wavenumber, absorption = peak(signature) or (None, None)
    return {
        "name": name,
        "peak_wavenumber": wavenumber,
        "peak_absorption": absorption,
        "formula": signature.formula,
        "cas": signature.cas,
        "range": signature.wavenumber[[0, -1]].tolist(),
        "source": signature.source,
        "sources": [entry.source for entry in library.chemical(name).entries],
        "file": str(signature.path) if signature.path else None,
        "modelled": signature.modelled,
        "quantitative": signature.quantitative,
    }


def _table(records: list[dict[str, Any]]) -> list[str]:
    rows = [("Chemical", "Formula", "CAS", "Range cm⁻¹", "Peak cm⁻¹", "Per ppm·m", "Source")]
    for each in records:
        others = "; ".join(source for source in each["sources"] if source != each["source"])
        seen = each["peak_wavenumber"] is not None
        rows.append(
            (
                gas_label(each["name"], each["modelled"]),
                each["formula"],
                each["cas"],
                "{:.0f}-{:.0f}".format(*each["range"]),
                f"{each['peak_wavenumber']:.1f}" if seen else "none",
                f"{each['peak_absorption']:.2e}" if seen and each["quantitative"] else "",
                each["source"] + (f"  [also {others}]" if others else ""),
            )
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    count = f"{len(records)} chemical{'' if len(records) == 1 else 's'}"
    return [*lines, f"{count}. The peak is the strongest point from 750 to 1250 cm⁻¹, natural log."]
