"""Every feature, and how each of Python, the command line, the window and a peer does it."""

from collections.abc import Callable
from typing import NamedTuple

import plumelab
from benchmarks.features import forms, gestures, peers
from benchmarks.features.workload import BATCH_CUBES, FRAMES, SMOKE_IMAGES
from plumelab import smoke
from plumelab.methods.table import METHODS
from plumelab.reports.exports import export_map, export_plumes
from plumelab.reports.figures import FIGURES, save_figure
from plumelab.reports.tables import TABLES, write_csv

SWEEPS = {"min_sweeps": 100, "max_sweeps": 100}  # the samplers' work is fixed, so sizes compare
AMOUNTS, POSITIONS = (10, 100, 1000), 2


class Feature(NamedTuple):
    """Each route takes a `Workload`; the window's takes the driver first. None: no such route."""

    name: str
    python: Callable | None
    command: Callable | None  # gives the words after `plumelab`
    window: Callable | None
    peer: tuple[str, Callable] | None = None


def _cube_reader(name: str, form: forms.Form) -> Feature:
    return Feature(
        f"Read {name}",
        lambda work: plumelab.open_cube(work.cube_as(form)).read(),
        lambda work: ["info", work.cube_as(form)],
        lambda app, work: gestures.drop_cube(app, work.cube_as(form)),
        (form.peer, lambda work: form.read(work.cube_as(form))),
    )


def _signature_reader(name: str, form: forms.Form) -> Feature:
    return Feature(
        f"Read {name}",
        lambda work: plumelab.load_library(work.signature_as(form)).signatures,
        lambda work: ["library", work.signature_as(form)],
        lambda app, work: gestures.drop_signature(app, work, work.signature_as(form)),
        (form.peer, lambda work: form.read(work.signature_as(form))),
    )


def _embed(work) -> None:
    cube, library = plumelab.open_cube(work.cube), plumelab.load_library(work.library)
    plumelab.export_embedded(work.unused(".hdr"), cube, library, plumelab.read_plumes(work.plumes))


def _method(name: str) -> Feature:
    if METHODS[name].is_detector:
        words = "detect", "--detector", name
    else:
        length = (f"--{key.replace('_', '-')}={value}" for key, value in SWEEPS.items())
        words = "identify", "--method", name, *length
    return Feature(
        f"`{name}`",
        lambda work: plumelab.identify(work.cube, work.library, method=name, **SWEEPS),
        lambda work: [*words, *work.inputs, "--out", work.unused(".h5")],
        lambda app, work: gestures.run_method(app, work, name, SWEEPS),
        peers.DETECTORS.get(name),
    )


def _sweep(work) -> None:
    cube, library = plumelab.open_cube(work.cube), plumelab.load_library(work.library)
    plan = plumelab.SweepPlan(gas=work.gas, amounts=AMOUNTS, positions=POSITIONS)
    plumelab.run_sweep(cube, library, plan)


def _review(work) -> None:
    cube, library = plumelab.open_cube(work.cube), plumelab.load_library(work.library)
    plumelab.Review(work.result, cube, library).set_temperature(1, 297)


def _export(
    name: str, suffix: str, write: Callable, words: list, gesture: Callable, *how
) -> Feature:
    """`write` takes a result and a path."""
    return Feature(
        name,
        lambda work: write(work.result, work.unused(suffix)),
        (lambda work: [words[0], work.result_file, *words[1:], "--out", work.unused(suffix)])
        if words
        else None,
        lambda app, work: gesture(app, work, *how, suffix),
    )


def _report(result, path) -> None:
    plumelab.write_report([result], path)


def _map(name: str, suffix: str) -> Feature:
    which = "column-density"
    return _export(
        f"Export a map as {name}",
        suffix,
        lambda result, path: export_map(result, which, path),
        ["export", "--map", which],
        *(gestures.export_named, "map", which),
    )


FEATURES = [
    *(_cube_reader(*each) for each in forms.CUBES.items()),
    *(_signature_reader(*each) for each in forms.SIGNATURES.items()),
    Feature(
        "Embed a plume and write the cube",
        _embed,
        lambda work: ["embed", *work.inputs, "--plumes", work.plumes, "--out", work.unused(".hdr")],
        gestures.export_embedded,
    ),
    *map(_method, METHODS),
    Feature(
        f"Sweep, {len(AMOUNTS) * POSITIONS} trials",
        _sweep,
        lambda work: [
            *("sweep", *work.inputs, "--gas", work.gas, "--amounts", *AMOUNTS),
            *("--positions", POSITIONS, "--out", work.unused(".h5")),
        ],
        lambda app, work: gestures.sweep(app, work, AMOUNTS, POSITIONS),
    ),
    Feature(
        f"Batch, {BATCH_CUBES} cubes",
        lambda work: plumelab.run_batch(
            work.batch, plumelab.load_library(work.library), work.unused()
        ),
        lambda work: ["batch", *work.batch, "--library", work.library, "--out", work.unused()],
        None,
    ),
    Feature(
        "MNF, 10 components",
        lambda work: plumelab.look.mnf(plumelab.open_cube(work.cube), 10).read(),
        None,
        lambda app, work: gestures.look(app, work, "mnf"),
    ),
    Feature(
        "Surface temperature",
        lambda work: plumelab.look.surface_temperature(plumelab.open_cube(work.cube)).read(),
        None,
        lambda app, work: gestures.look(app, work, "surface"),
    ),
    Feature(
        f"Track {FRAMES} frames",
        lambda work: plumelab.track(
            work.frames, plumelab.load_library(work.library), work.unused()
        ),
        lambda work: ["track", *work.frames, "--library", work.library, "--out", work.unused()],
        gestures.track,
    ),
    Feature(
        "Review: measure a plume again",
        _review,
        lambda work: [
            "review",
            work.result_file,
            "--temperature",
            1,
            297,
            "--out",
            work.unused(".h5"),
        ],
        gestures.review,
    ),
    Feature(
        "Sources and rates",
        lambda work: work.result.with_rates(wind=3, pixel_size=2),
        lambda work: [
            "review",
            work.result_file,
            "--wind",
            3,
            "--pixel-size",
            2,
            "--out",
            work.unused(".h5"),
        ],
        None,
    ),
    _export("Save a result", ".h5", plumelab.Result.save, [], gestures.choose, "export-result"),
    Feature(
        "Open a result",
        lambda work: plumelab.load_result(work.result_file),
        lambda work: ["export", work.result_file, "--replay"],
        lambda app, work: gestures.reopen(app, work, "export-result", ".h5"),
    ),
    Feature(
        "Save a project",
        None,
        None,
        lambda app, work: gestures.choose(app, work, "save-as", ".plumelab"),
    ),
    Feature(
        "Open a project",
        None,
        None,
        lambda app, work: gestures.reopen(app, work, "save-as", ".plumelab"),
    ),
    _export(
        "Export a figure",
        ".png",
        lambda result, path: save_figure(FIGURES["findings"].build(result), path),
        ["export", "--figure", "findings"],
        *(gestures.export_named, "figure", "findings"),
    ),
    _export(
        "Export a table",
        ".csv",
        lambda result, path: write_csv(TABLES["confusion"].build(result), path),
        ["export", "--table", "confusion"],
        *(gestures.export_named, "table", "confusion"),
    ),
    _map("GeoTIFF", ".tif"),
    _map("ENVI", ".hdr"),
    _export(
        "Export plumes as GeoJSON",
        ".geojson",
        export_plumes,
        ["export", "--plumes"],
        *(gestures.choose, "export-plumes"),
    ),
    _export(
        "Export everything",
        "",
        plumelab.export_all,
        ["export", "--all"],
        *(gestures.choose, "export-all"),
    ),
    _export("Report as PDF", ".pdf", _report, ["report"], gestures.choose, "report"),
    _export("Report as HTML", ".html", _report, ["report"], gestures.choose, "report"),
    Feature(
        f"Smoke: fit {SMOKE_IMAGES} images",
        lambda work: smoke.fit(smoke.labelled_images(*work.smoke_folders)),
        lambda work: ["smoke", "fit", *work.smoke_folders, "--out", work.unused(".json")],
        gestures.fit_smoke,
    ),
    Feature(
        "Smoke: segment them",
        lambda work: smoke.predict_folder(
            smoke.load_model(work.smoke_model), work.smoke_folders[0], work.unused()
        ),
        lambda work: [
            *("smoke", "predict", work.smoke_model, work.smoke_folders[0]),
            *("--out", work.unused()),
        ],
        gestures.apply_smoke,
    ),
]
