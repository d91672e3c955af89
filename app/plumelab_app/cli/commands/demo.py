"""plumelab demo"""

import os
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from plumelab_app.cli.inputs import add_output_options
from plumelab_app.common.file_names import unused_path


def configure(parser: ArgumentParser) -> None:
    add_output_options(
        parser, "write this report (.pdf or .html) and open no window", required=False
    )


def run(arguments: Namespace) -> int | None:
    if not arguments.out and _has_display():
        from plumelab_app.gui.launch import launch

        return launch(demo=True)

    from plumelab.reports.document import check_report_path
    from plumelab.reports.gas_report import write_report
    from plumelab.reports.summary import result_summary
    from plumelab.runs.pipeline import identify
    from plumelab.simulate.examples import DEMONSTRATION, example
    from plumelab_app.cli.progress import progress_bar

    usual = Path("plumelab-demo.pdf")
    out = arguments.out or (usual if arguments.overwrite else unused_path(Path(usual.stem), ".pdf"))
    check_report_path(out, overwrite=arguments.overwrite)
    with progress_bar() as monitor:
        monitor.step("Simulating a scene")
        scene = example(DEMONSTRATION)
        cube, truth = scene.embedded()
        results = [
            identify(cube, scene.library, method=method, truth=truth, monitor=monitor)
            for method in ("auto", "sbims")
        ]
        write_report(results, out, overwrite=arguments.overwrite, monitor=monitor)
    print(result_summary(results[0]))
    print(f"Wrote {out}")
    return None


def _has_display() -> bool:
    if os.environ.get("QT_QPA_PLATFORM") in ("offscreen", "minimal"):
        return False
    screens = ("DISPLAY", "WAYLAND_DISPLAY")
    return sys.platform in ("win32", "darwin") or any(map(os.environ.get, screens))
