"""The first look: its numbers against independent ones, and its speed in the window."""

import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import SCENES, SHARED, Row, scene, shared_tool
from benchmarks.window import _frame_rate, _Watch, in_child, print_from_window

_MODES = ("rgb", "pca", "mnf", "classes", "arithmetic", "surface", "emissivity")
_KINDS = (("airborne", 30), ("airborne+night", 31), ("flight", 32))
_LINE = 14_000, 512


def run() -> Iterator[Row]:
    import plumelab

    fields = [_field_scene(*kind) for kind in _KINDS]
    yield _mnf(fields[0])
    yield from [
        _temperature(kind, folder) for (kind, _), folder in zip(_KINDS, fields, strict=True)
    ]
    spectrum = SHARED / "data" / "measured" / "ammonia-against-sky.csv"
    found = plumelab.look.explain_spectrum(spectrum, fields[0] / "library").finding
    best = found.mixtures[0] if found.mixtures else None
    named = f"{' + '.join(best.chemicals)} ({best.probability:.0%})" if best else "none"
    yield Row("Measured spectrum, 55 gases", f"{found.verdict}: {named}", target="ammonia")
    with tempfile.TemporaryDirectory() as home:
        for folder in (scene("linear", 0), _flight_line(fields[2])):
            rows = json.loads(in_child(home, "-m", "benchmarks.first_look", folder))
            yield from [Row(*row) for row in rows]


def _field_scene(kind: str, seed: int) -> Path:
    """Free of plumes, with ground.npz: the true temperature, and which pixels are natural."""
    folder = SCENES / f"first-look-{kind}-{seed}"
    if (folder / "ground.npz").exists():
        return folder
    sys.path.insert(0, str(SHARED / "tools"))  # the generator imports its neighbours
    generator, ground = shared_tool("make_field_scene"), {}

    def layout(rng: Any, shape: tuple[int, int], names: list[str]) -> tuple[np.ndarray, ...]:
        first, _, share, hot, cool = made = generator.town(rng, shape, names)
        if "night" in kind:
            air = generator.AIR_K
            hot, cool = air - 7 + 0.3 * (hot - 308), air - 4 + 0.3 * (cool - 300)
        # A mixed pixel's temperature is that of a black body as bright at 10 µm.
        bright = share / np.expm1(1438.777 / hot) + (1 - share) / np.expm1(1438.777 / cool)
        ground["kelvin"] = 1438.777 / np.log1p(1 / bright)
        ground["natural"] = ~np.char.startswith(np.array(names)[first], ["m"])  # man-made, metal
        return made

    generator.make_field_scene(generator.effects_of(kind), folder, seed, True, layout)
    np.savez(folder / "ground.npz", **ground)
    return folder


def _mnf(folder: Path) -> Row:
    import spectral

    import plumelab

    cube = plumelab.open_cube(folder / "cube.hdr")
    values, ours = cube.read().astype(float), plumelab.look.mnf(cube).read()
    found = spectral.mnf(spectral.calc_stats(values), spectral.noise_from_diffs(values))
    theirs = found.reduce(values, num=20).real
    gap = np.abs(ours * np.sign((ours * theirs).sum((0, 1))) - theirs).max()
    return Row("MNF, 20 components: largest gap from Spectral Python's", f"{gap:.1e} noise σ")


def _temperature(kind: str, folder: Path) -> Row:
    from scipy.ndimage import binary_erosion

    import plumelab

    ground = np.load(folder / "ground.npz")
    kelvin = plumelab.look.surface_temperature(plumelab.open_cube(folder / "cube.hdr")).read()
    # The optics blur roofs and roads into their neighbours, which the truth does not.
    errors = (kelvin[..., 0] - ground["kelvin"])[binary_erosion(ground["natural"], iterations=2)]
    errors = errors[np.isfinite(errors)]
    measured = (
        f"RMS {np.sqrt(np.mean(errors**2)):.2f} K, bias {errors.mean():+.2f} K, "
        f"{np.mean(np.abs(errors) < 1.5):.0%} within 1.5 K"
    )
    return Row(f"Temperature of natural ground, {kind}", measured, target="1.5 K")


def _flight_line(tile: Path) -> Path:
    """A field scene repeated to a flight line's size, and stored by line as it is."""
    import plumelab

    folder = SCENES / "first-look-line"
    if not (folder / "cube.hdr").exists():
        folder.mkdir(exist_ok=True)
        values, (rows, cols) = plumelab.open_cube(tile / "cube.hdr").read(), _LINE
        lines = np.nan_to_num(np.hstack([values, values[:, ::-1]])[:, :cols], nan=-9999)
        lines = np.ascontiguousarray(lines.transpose(0, 2, 1), "<f4")
        with (folder / "cube.img").open("wb") as file:
            for start in range(0, rows, len(lines)):
                lines[: rows - start].tofile(file)
        header = (tile / "cube.hdr").read_text()
        header = header.replace(f"samples = {values.shape[1]}", f"samples = {cols}")
        (folder / "cube.hdr").write_text(
            header.replace(f"lines = {len(values)}", f"lines = {rows}")
        )
    return folder


def _repeat_rx(app: Any) -> None:
    """Gives the line the scores of its first rows, repeated: a run would take most of a minute."""
    from dataclasses import replace

    import plumelab
    from plumelab.model.layers import Layers
    from plumelab.project.record import RunRecord
    from plumelab_app.gui.state.output import RunOutput
    from plumelab_app.gui.state.run import ProjectRun

    cube = app.session.document.scene.plain
    few = plumelab.Cube.from_array(cube.read(slice(0, 40)), cube.bands.wavelength)
    result = plumelab.detect(few, detector="rx")
    maps = "plume_id", "analysed", "backdrop", "background_mask"
    result = replace(
        result,
        **{name: np.resize(getattr(result, name), _LINE) for name in maps},
        scores=Layers.from_dense(np.resize(result.scores.plane(0), _LINE)[..., None]),
        present=Layers((*_LINE, 0), bool),
    )
    record = RunRecord(id="rx", number=1, project=app.session.document.project)
    app.session.runs.replace_all([ProjectRun(record, RunOutput.final(result))])
    app.settle()


def _in_window(app: Any, folder: Path) -> list[Row]:
    watch, scene, seconds, rates = _Watch(app), app.window.scene, {}, {}
    app.drop_files(folder / "cube.hdr")
    size = " × ".join(f"{each:,}" for each in app.session.document.scene.plain.shape)
    large, bar = not (folder / "library").exists(), scene.bar
    drawn = app.view.detailed if large else app.view.drawn

    def slide(what: str, move: Any, signal: Any = drawn, view: Any = app.view) -> None:
        image, app.view = app.view, view  # whose paints are counted
        with watch.timing(what):
            rate, _, cost, *_ = _frame_rate(app, signal, move, 1).split()
            rates[what] = f"{rate} ({cost} ms)"
        app.view = image

    app.session.display.change(formula="bt(b40) - bt(um(10.3))")
    with watch.timing("histogram"):
        span = app.panel("stretch").panel.histogram.span
    for mode in _MODES:
        with watch.timing(mode):
            bar.mode.pick(mode)
            app.wait(lambda m=mode: app.view.whole and app.view.whole.look.mode == m, poll=0.002)
            app.wait(lambda: not large or 1 in app.view.pictures, poll=0.002)
            app.view.repaint()
        seconds[mode] = watch.seconds
        if mode in ("mnf", "emissivity"):
            slide(f"{mode} slider", lambda step: bar.slider.setValue(10 + step % 10))
        if mode == "mnf":
            slide("stretch", lambda step: span.setRegion((-3 - step % 50 / 20, 3)))
    for what, tool in (("regions", "tool-named"), ("profile", "tool-profile")):
        with watch.timing(what):
            app.do(tool)
            app.drag((20, 30), (110, 400))
        seconds[what] = watch.seconds
    if large:
        _repeat_rx(app)
    else:
        app.drop_files(folder / "library", folder / "truth.h5")
        app.run("ace")
    app.panel("confusion")
    score_bar, changes = scene.score_bar, []
    app.session.runs.changed.connect(lambda: changes.append(1))
    score_bar.slider.setSliderDown(True)
    slide("threshold", lambda n: score_bar.slider.setValue(n % 60), score_bar.painted, scene.map)
    times = ", ".join(f"{name} {each:.2f}" for name, each in seconds.items())
    frames = ", ".join(f"{name} {rate}" for name, rate in rates.items())
    return [
        Row(f"Seconds to each view, {size}", times, target="" if large else "1 s"),
        Row("Frames a second (CPU time of each)", frames, target="30"),
        Row("Recounts during that second of the threshold's drag", str(len(changes))),
        Row("Longest stall", watch.worst(), target="100 ms"),
    ]


if __name__ == "__main__":
    print_from_window(lambda app: _in_window(app, Path(sys.argv[1])))
