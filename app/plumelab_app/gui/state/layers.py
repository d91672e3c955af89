"""The maps that a run can show, live or finished."""

from dataclasses import replace

import numpy as np

from plumelab.reports.colours import GasColours
from plumelab.reports.figures import FIGURES, maps
from plumelab.reports.plots import Map
from plumelab_app.gui.graphics.colouring import rgba, stretch
from plumelab_app.gui.graphics.drawings import Picture, Snapshot
from plumelab_app.gui.graphics.map_conversion import dimmed, to_snapshot
from plumelab_app.gui.graphics.theme import NO_GAS_COLOUR
from plumelab_app.gui.state.output import RunOutput

Layer = tuple[str, str]  # a kind of map, and the gas that it is for, if any
GASES, ALL_INCLUSION, TRUTH = ("present", ""), ("inclusion", ""), ("truth", "")
_PER_GAS = {
    "column_density": ("Amount", "Amount (ppm·m)"),
    "inclusion": ("Inclusion", "Probability"),
    "scores": ("Score", "Score"),
    "coefficients": ("Coefficient", "Contrast × amount"),
}
_FROM_REPORTS = {
    "thermal-contrast": "Thermal contrast",
    "errors": "Errors",
    "scene": "Background pixels",
}


def layers_of(output: RunOutput) -> dict[Layer, str]:
    """The maps that this run has, and their titles, in menu order."""
    findings, result = output.findings, output.result
    titles = {GASES: "Alarms" if findings.scores else "Gases found"}
    if findings.inclusion:
        titles[ALL_INCLUSION] = "Inclusion: every gas"
    if findings.most_probable:
        titles["most_probable", ""] = "Most probable mixture"
    if result:
        applies = {
            "thermal-contrast": findings.thermal_contrast is not None,
            "errors": bool(result.truth),
        }
        titles |= {
            (name, ""): title for name, title in _FROM_REPORTS.items() if applies.get(name, True)
        }
        if result.truth:
            titles[TRUTH] = "Truth"
    for kind, (title, _) in _PER_GAS.items():
        if not (layers := getattr(findings, kind)):
            continue
        if kind == "scores" and not names_gases(output):
            titles[kind, ""] = "Score: any gas"
            continue
        few = range(len(output.chemicals)) if kind == "inclusion" and layers.shape[2] <= 16 else ()
        for index in dict.fromkeys([*output.areas, *few, *layers.occupied]):
            titles[kind, output.chemicals[index]] = f"{title}: {output.label(index)}"
    return titles


def names_gases(output: RunOutput) -> bool:
    """False for an anomaly detector, whose alarms are in `plume_id` and name no gas."""
    return output.findings.scores is None or output.findings.plume_id is None


def usual_layer(output: RunOutput) -> Layer:
    findings = output.findings
    if findings.scores:
        return next((layer for layer in layers_of(output) if layer[0] == "scores"), GASES)
    return ALL_INCLUSION if findings.inclusion and findings.plume_id is None else GASES


def draw(output: RunOutput, layer: Layer, colours: GasColours) -> Snapshot:
    findings, result, (kind, gas) = output.findings, output.result, layer
    backdrop = dimmed(output.backdrop, output.backdrop_step)
    if layer == ALL_INCLUSION:
        return _every_inclusion(output, colours, backdrop)
    if kind in _PER_GAS:
        panel = _one_gas(output, kind, gas)
    elif kind in _FROM_REPORTS:
        figure = FIGURES[kind].build(result)
        assert figure and isinstance(figure.panels[-1], Map)
        panel = figure.panels[-1]
    elif layer == TRUTH:
        assert result and result.truth
        panel = maps.gas_map(result.truth.present, result.truth.chemicals, output.modelled, colours)
    else:
        present = getattr(findings, kind)
        panel = maps.gas_map(present, output.chemicals, output.modelled, colours, findings)
    if result:
        panel = replace(panel, backdrop=result.backdrop)
    if layer != TRUTH:
        panel = replace(panel, outlines=maps.outlines(findings.plumes))
    return to_snapshot(panel, backdrop)


def _every_inclusion(output: RunOutput, colours: GasColours, backdrop: Picture) -> Snapshot:
    """The likeliest gas's colour, as opaque as it is probable."""
    findings = output.findings
    assert findings.inclusion
    top, which = np.zeros(output.shape, np.float32), np.zeros(output.shape, np.uint16)
    for index, patches in findings.inclusion.patches.items():
        for window, values in patches:
            np.copyto(which[window], index + 1, where=values > top[window])
            np.maximum(top[window], values, out=top[window])
    called = maps.striped(findings.present)
    np.copyto(which, called, where=called > 0)
    inks = [rgba(NO_GAS_COLOUR)] * (1 + len(output.chemicals))
    for index in output.areas:
        inks[index + 1] = rgba(colours[output.chemicals[index]])
    pixels = np.array(inks, np.uint8).view(np.uint32)[:, 0][which][..., None].view(np.uint8)
    pixels[..., 3] = 255 * np.minimum(top, 1)
    legend = tuple((output.label(n), colours[output.chemicals[n]]) for n in output.areas)
    printed = (
        FIGURES["inclusion"].build(output.result) if output.result and top.size < 2**20 else None
    )
    return Snapshot(output.shape, (backdrop, Picture(pixels)), (), legend, "", printed)


def _one_gas(output: RunOutput, kind: str, gas: str) -> Map:
    findings, label = output.findings, _PER_GAS[kind][1]
    index = output.chemicals.index(gas) if gas else 0
    values = getattr(findings, kind).plane(index).astype(np.float32, copy=False)
    if output.result:
        values[~output.result.analysed] = np.nan
    if kind == "inclusion":
        return Map(values, label, limits=(0, 1))
    if kind == "scores":
        threshold = findings.thresholds[index] if findings.thresholds else 0
        top = max(stretch(np.abs(values), 0.1)[1], 1.5 * threshold)
        label = f"Score; alarm above {threshold:.3g}"
    else:
        top = float(np.nan_to_num(np.fmax.reduce(np.abs(values), axis=None))) or 1.0
        values[values == 0] = np.nan
    if (values < 0).any():
        return Map(values, label, limits=(-top, top), colours="RdBu_r")
    return Map(values, label, limits=(0, top))
