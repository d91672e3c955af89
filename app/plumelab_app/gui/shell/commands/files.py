"""Commands that open, save and export."""

from plumelab.project.record import STARTER
from plumelab_app.gui.shell.commands.command import Command
from plumelab_app.gui.shell.exporting import Exports
from plumelab_app.gui.shell.opening import Files
from plumelab_app.gui.state.session import Session


def file_commands(session: Session, files: Files) -> dict[str, Command]:
    def project() -> bool:
        return session.document.project.cube is not None or bool(session.runs.all)

    def scene() -> object:
        return session.document.scene

    return {
        "open": Command(
            "&Open…",
            files.open,
            key="Ctrl+O",
            icon="folder-open-outline",
            tip="A cube, a project or a result",
        ),
        "save": Command("&Save project", files.save, project, "Ctrl+S", "content-save-outline"),
        "save-as": Command("Save project &as…", files.save_as, project, "Ctrl+Shift+S"),
        "close": Command("&Close project", files.close_project, project, "Ctrl+W"),
        "explain-spectrum": Command(
            "Explain a measured spectrum…",
            files.explain_spectrum,
            tip="A table of one spectrum and its background, as from a passive FTIR",
        ),
        "relink": Command(
            "Relink the cube…",
            files.relink,
            lambda: session.document.project.cube and session.document.project.cube.path,
            tip="Find a cube that has moved",
        ),
        "add-library": Command(
            "Add a &library folder…",
            files.add_library,
            key="Ctrl+L",
            tip="PNNL, NIST, HITRAN and other signatures",
        ),
        "add-signatures": Command("Add signature files…", files.add_signatures),
        "add-starter": Command(
            "Add the modelled starter set",
            lambda: session.loader.add_library([STARTER]),
            lambda: STARTER not in session.document.project.library_paths,
            tip="Approximate signatures, for simulation and teaching",
        ),
        "load-plumes": Command(
            "Plumes…", files.load_plumes, scene, tip="Embed the plumes of a TOML file"
        ),
        "load-truth": Command(
            "Truth…", files.load_truth, scene, tip="Load a truth file to score runs against"
        ),
        "load-truth-mask": Command(
            "Truth mask for the highlighted gas…",
            files.load_truth_mask,
            lambda: scene() and session.selection.chemical,
            tip="An image of where one gas really is",
        ),
        "load-region": Command(
            "Region mask…", files.load_region, scene, tip="Load a mask to serve as the region"
        ),
        "load-background": Command(
            "Background mask…",
            files.load_background,
            scene,
            tip="Load a mask of the pixels that may count as background",
        ),
        "load-transmittance": Command(
            "Transmittance…", files.load_transmittance, scene, tip="Use your own atmosphere"
        ),
    }


def export_commands(session: Session, exports: Exports) -> dict[str, Command]:
    def result() -> object:
        return session.runs.current and session.runs.current.result

    return {
        "report": Command(
            "&Report…",
            exports.report,
            lambda: session.runs.finished or session.sweeps.all,
            "Ctrl+P",
            "file-document-outline",
            "A PDF or web page of the finished runs on this scene",
        ),
        "export-result": Command(
            "Result file…",
            exports.result,
            result,
            tip="The current run as HDF5, for scripts and the command line",
        ),
        "export-sweep": Command(
            "Sweep file…",
            exports.sweep,
            lambda: session.sweeps.current,
            tip="The current sweep as HDF5, for scripts and the command line",
        ),
        "export-plumes": Command(
            "Outlines and sources for a GIS…",
            exports.plumes,
            result,
            tip="GeoPackage, GeoJSON or KML",
        ),
        "figure-style": Command("Size and font of figures…", exports.figure_style),
        "batch": Command(
            "Run on many cubes…",
            exports.batch,
            lambda: session.document.scene and session.document.scene.library,
            tip="These gases and settings on a batch of cubes, with one report",
        ),
        "export-all": Command("Every figure, table and map…", exports.everything, result),
        "export-view": Command(
            "The image's values…",
            exports.view,
            lambda: session.document.scene,
            tip="What the image shows, at full resolution and with every component",
        ),
        "export-cube": Command(
            "Embedded cube, truth and recipe…",
            exports.embedded_cube,
            lambda: session.document.scene and session.document.project.plumes,
            tip="A copy of the cube with the plumes in it, marked synthetic",
        ),
        "copy-replay": Command("Copy the replay command", exports.copy_replay, result),
    }
