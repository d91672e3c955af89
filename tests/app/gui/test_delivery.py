"""From a georeferenced cube to what is handed on."""

import shutil
from xml.etree import ElementTree

from pypdf import PdfReader

from plumelab.reports.figures import FIGURES


def text_of(path):
    return " ".join(" ".join(page.extract_text() for page in PdfReader(path).pages).split())


def test_a_survey_is_measured_reported_and_run_as_a_batch(app, files, tmp_path):
    shutil.copy(files / "plumes.img", tmp_path / "line.img")
    position = "\nmap info = {UTM, 1, 1, 500000, 0, 2, 2, 31, North, WGS-84}\n"
    (cube := tmp_path / "line.hdr").write_text((files / "plumes.hdr").read_text() + position)
    app.drop_files(cube, files / "library")
    app.hover((0, 0))
    assert "0.00001°\u00a0S, 3.00001°\u00a0E · x 500,001.0" in app.window.statusBar().readout.text()
    app.do("tool-ruler")
    app.drag((50, 10), (10, 40))
    metres, bearing, _ = app.view.outlines["ruler"][0].label.split(" · ")
    assert abs(float(metres.removesuffix(" m")) - 100) < 1 and bearing == "037°"
    assert app.view.drawing().geography.on_earth
    app.do("tool-select")
    assert not app.view.outlines["ruler"]

    result = app.run("auto", wind=3).result
    (printed,) = FIGURES["findings"].build(result).panels
    assert app.window.scene.map.legend[0] == (printed.classes[0], printed.class_colours[0])

    def fill_in(form):
        form.site.setText("North works")
        for box in form.sections.values():
            box.setChecked(False)
        app.wait(lambda: form.pages)
        assert len(form.pages) == 2 and not form.pages[0].pixmap().isNull()

    app.do("report", fill_in, tmp_path / "report.pdf")
    text = text_of(tmp_path / "report.pdf")
    assert "North works" in text and "kg/h" in text and "Provenance" not in text

    (tmp_path / "out").mkdir()
    app.do("batch", [cube, tmp_path / "absent.hdr"], tmp_path / "out")
    assert app.notices[-1].text.startswith("Analysed 1 of 2 cubes. absent.hdr failed.")
    text = text_of(tmp_path / "out" / "summary.pdf")
    assert "Batch report: North works" in text and "kg/h" in text

    # A comparison is exported as it is on screen, in the size of type that was asked for.
    app.drop_chemical("DMMP", (50, 20))
    app.do("figure-style", lambda form: form.type.setValue(11))
    compare = app.page("compare")
    compare.maps[0].zoom_by(4)
    app.dialogs.answers.append(tmp_path / "compare.svg")
    sent = []
    app.window.export_requested.connect(sent.append)
    compare._export.click()
    app.settle()
    assert sent[0].panels[0].values.size < result.analysed.size / 4
    words = ElementTree.parse(tmp_path / "compare.svg").iterfind(".//{*}text")
    assert any(each.text.startswith("Stale") and " 11px" in each.get("style") for each in words)
    assert not app.errors


def test_a_reports_details_are_saved_with_the_project(app, files, tmp_path):
    typed = "North works", "4 May 2026", "A. Ngata", "Stack 2 was idle.\nWind from the mast."
    offered = []

    def fill_in(form):
        for field, text in zip((form.site, form.date, form.author), typed, strict=False):
            field.setText(text)
        form.comments.setPlainText(typed[3])

    def read(form):
        given = form.options
        offered.append((given.site, given.date, given.author, given.comments))

    app.drop_files(files / "plumes.hdr", files / "library")
    run = app.run("ace")
    app.do("save", tmp_path / "site.plumelab")
    app.do("report", fill_in, None)
    assert app.session.storage.unsaved and not app.session.runs.stale_because(run)
    app.do("save")

    app.do("close")
    app.drop_files(files / "plumes.hdr", files / "library")
    app.run("ace")
    app.do("report", read, None)
    app.do("save", tmp_path / "other.plumelab")
    app.session.preferences.set("author", "Someone else")
    app.drop_files(tmp_path / "site.plumelab")
    app.do("report", read, None)
    assert offered == [("", "", "A. Ngata", ""), typed]
    assert not app.session.storage.unsaved and not app.errors
