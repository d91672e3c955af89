"""Mapping smoke over many scenes, in the window."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import rasterio
from numpy.testing import assert_array_equal
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMenu

from plumelab import smoke
from plumelab.core.files import sha256
from plumelab.formats.geotiff import write_geotiff
from plumelab.formats.rasters import Raster
from plumelab.model.cube import OpenOptions
from plumelab.smoke.store import INDEX_NAME, Store

LEFT = Qt.MouseButton.LeftButton


class Analyst:
    def __init__(self, qtbot, open_window):
        self.qtbot, self._open_window = qtbot, open_window

    def open(self):
        self.app = self._open_window()
        self.answers, self.wait = self.app.dialogs.answers, self.app.settle
        self.window = self.app.page("smoke")
        self.wait()
        return self.window

    @property
    def notice(self):
        return self.app.notices[-1]

    def choose(self, button, entry, *answers):
        self.answers += answers
        button.menu().aboutToShow.emit()
        next(a for a in button.menu().actions() if a.text().startswith(entry)).trigger()
        self.wait()

    def drag(self, *points):
        view = self.window.canvas.view
        places = [view.to_screen(point).toPoint() for point in points]
        self.qtbot.mousePress(view.canvas.viewport(), LEFT, pos=places[0])
        for place in places[1:]:
            self.qtbot.mouseMove(view.canvas.viewport(), place)
        self.qtbot.mouseRelease(view.canvas.viewport(), LEFT, pos=places[-1])

    def show(self, number):
        self.window.gallery.show_row(number)
        self.wait()


@pytest.fixture
def analyst(qtbot, open_window):
    return Analyst(qtbot, open_window)


def test_label_fit_judge_apply_and_come_back(analyst, example, tmp_path):
    images = shutil.copytree(example[0], tmp_path / "images")
    (images / "torn.tif").write_bytes(b"II*\0 nothing")
    inputs = {path: sha256(path) for path in [*images.iterdir(), *example[1].iterdir()]}
    window = analyst.open()
    state, canvas, results = window.state, window.canvas, window.results
    analyst.choose(window.add, "A folder", images)
    analyst.choose(window.labels, "Import a folder of masks", example[1])
    assert "4 of 5" in analyst.notice.text and "torn.tif" in analyst.notice.text

    # One drag is one undo step, and "unknown" is a label like the others.
    imported = canvas.labels.copy()
    canvas.classes[255].click()
    canvas.diameter.setValue(5)
    analyst.drag((10, 10), (10, 30), (10, 50))
    painted = canvas.labels.copy()
    assert (painted[8:13, 10:51] == 255).all()
    assert_array_equal(painted[14:], imported[14:])
    for step, expected in ((window.undo_stack.undo, imported), (window.undo_stack.redo, painted)):
        step()
        analyst.wait()
        assert_array_equal(canvas.labels, expected)

    window.gallery.split.click()
    uses = [entry.use for entry in state.store.entries]
    assert uses.count("test") == 1
    analyst.app.type(results.settings.controls["pixels"], "1500")
    analyst.app.type(results.settings.controls["generations"], "2")
    assert (state.store.settings.pixels, state.store.settings.generations) == (1500, 2)
    seen = []
    state.curves_changed.connect(lambda: seen.append((state.model, results.coupling_plot.plot)))
    results.fit.click()
    analyst.wait()
    live = [plot for model, plot in seen if not model and plot and "λ" in plot.x_label]
    assert len({len(plot.lines[0].x) for plot in live}) > 1
    held_out = state.store.entries[uses.index("test")]
    assert [score.name for score in state.model.training.test] == [held_out.name]
    assert results.errors.table.rows[0][:2] == ("test", "autologistic")

    # The error overlay shows the pixels that the table counts.
    analyst.show(0)
    results.images.cell_clicked.emit(0, 1)
    analyst.wait()
    assert held_out.name in canvas.view.title and not canvas.view.warning
    counts = state.model.training.test[0].autologistic
    assert np.count_nonzero(canvas.view.pictures[1].values[..., 3]) == counts.pixels - counts.clear
    canvas.overlay.pick("probability")
    assert canvas.view.pictures[1].label == "P(smoke)"

    analyst.choose(window.apply, "To a folder", images, tmp_path / "out")
    assert "4 of 5" in analyst.notice.text and "torn.tif" in analyst.notice.text
    analyst.choose(window.labels, "Export", tmp_path / "labels")
    assert_array_equal(smoke.read_labels(tmp_path / "labels/simulated-01.tif"), painted)
    for folder in ("out", "labels"):
        paths = images / held_out.name, tmp_path / folder / held_out.name
        with rasterio.open(paths[0]) as image, rasterio.open(paths[1]) as mask:
            assert (mask.crs, mask.transform) == (image.crs, image.transform)
    analyst.answers.append(tmp_path / "report.html")
    window.report.click()
    analyst.wait()
    assert held_out.name in (tmp_path / "report.html").read_text()

    model = state.model
    analyst.app.close()
    window = analyst.open()
    assert [entry.use for entry in window.state.store.entries] == uses
    assert_array_equal(window.canvas.labels, painted)
    assert window.state.model == model and window.results.stale.isHidden()
    analyst.drag((40, 5), (40, 20))
    assert not window.results.stale.isHidden()
    window.undo_stack.undo()
    assert window.results.stale.isHidden()
    assert inputs == {path: sha256(path) for path in inputs}


def test_lasso_and_filling_the_rest(analyst, example):
    window = analyst.open()
    window.open_paths([example[0]])
    analyst.wait()
    window.canvas.tools["lasso"].click()
    analyst.drag((10, 10), (10, 30), (20, 30), (20, 10))
    window.canvas.rest_clear.click()
    expected = np.zeros((64, 64))
    expected[10:21, 10:31] = 1
    analyst.show(1)
    assert (window.canvas.labels == 255).all()
    analyst.show(0)
    assert_array_equal(window.canvas.labels, expected)


def test_the_example_is_ready_to_fit(analyst):
    window = analyst.open()
    window.results.fit.click()
    assert "Label some smoke" in analyst.notice.text
    window.example.click()
    analyst.wait()
    entries = window.state.store.entries
    assert all(entry.smoke for entry in entries)
    assert sorted(entry.use for entry in entries) == ["test"] * 2 + ["train"] * 6


def test_labels_follow_a_moved_folder_and_a_copied_workspace(analyst, example, tmp_path):
    images = shutil.copytree(example[0], tmp_path / "images")
    window = analyst.open()
    window.open_paths([images])
    analyst.wait()
    analyst.drag((5, 5), (30, 30))
    painted = window.canvas.labels.copy()
    window.open_paths([images.rename(tmp_path / "moved")])
    analyst.choose(window.workspace_menu, "Continue in", tmp_path / "copy")
    assert (window.state.store.folder, window.gallery.list.count()) == (tmp_path / "copy", 4)
    assert_array_equal(window.canvas.labels, painted)


def test_files_with_several_arrays_are_asked_about_once(analyst, tmp_path):
    (images := tmp_path / "images").mkdir()
    (masks := tmp_path / "masks").mkdir()
    for seed in range(2):
        image, labels = smoke.simulate_image(40, 50, 20, seed=seed)
        np.savez(images / f"{seed}.npz", before=image[:30, :9], after=image.transpose(2, 0, 1))
        np.save(masks / f"{seed}.npy", labels)
    window = analyst.open()
    state, question = window.state, window.canvas.question
    window.open_paths([images])
    for words, answer in (("several cubes", "after"), ("Which axis", 0)):
        analyst.wait()
        assert question.isVisible() and words in question.text.text()
        question.choice.pick(answer)
        question.accept.click()
    analyst.show(1)
    assert question.isHidden() and window.canvas.labels.shape == (40, 50)

    analyst.choose(window.labels, "Import a folder of masks", masks)
    state.change_settings(pixels=300, generations=0, interactions=False)
    window.results.fit.click()
    analyst.wait()
    analyst.choose(window.apply, "To a folder", images, tmp_path / "out")
    expected = state.model.segment(image).mask
    assert_array_equal(window.canvas.maps.mask, expected)
    assert_array_equal(smoke.read_labels(tmp_path / "out/1.tif"), expected)

    analyst.app.close()
    window = analyst.open()
    assert window.canvas.question.isHidden() and window.results.stale.isHidden()
    analyst.choose(window.add, "Ask again")
    assert window.canvas.question.isVisible() and window.results.stale.isVisible()


def test_a_version_1_workspace_opens_with_its_model_current(tmp_path):
    shutil.copy(Path(__file__).with_name("workspace-1.json"), tmp_path / INDEX_NAME)
    store = Store(tmp_path)
    assert [(entry.name, entry.smoke) for entry in store.entries] == [("a.tif", 1)]
    assert store.settings.seed == 3 and not store.model_is_stale
    store.set_options(OpenOptions(array="a"))
    assert json.loads((tmp_path / INDEX_NAME).read_text())["version"] == 2
    assert Store(tmp_path).model_is_stale


def test_a_workspace_is_among_the_windows_recent_files(analyst, tmp_path):
    window = analyst.open()
    unnamed, main = window.state.store.folder, analyst.app.window
    analyst.choose(window.workspace_menu, "Continue in", tmp_path / "fires")
    analyst.choose(window.workspace_menu, str(unnamed))
    assert window.state.store.folder == unnamed
    main.show_page("scene")
    recent = next(menu for menu in main.findChildren(QMenu) if menu.title() == "Recent")
    recent.aboutToShow.emit()
    (entry,) = recent.actions()
    entry.trigger()
    assert (main.page, window.state.store.folder) == ("smoke", tmp_path / "fires")


def test_a_long_list_of_failures_can_be_read_in_full(analyst, example, tmp_path):
    window = analyst.open()
    window.open_paths([example[0]])
    np.save(tmp_path / "other.npy", np.eye(3))
    window.state.import_labels([tmp_path / "other.npy"])
    analyst.wait()
    assert "simulated-04" not in analyst.notice.text
    shown = []
    analyst.app.dialogs.ask = lambda _title, text, _answers: shown.append(text)
    analyst.notice.actions[0][1]()
    assert "simulated-04" in shown[0]


def test_a_second_window_does_not_share_the_workspace(analyst):
    first, second = analyst.open(), analyst.open()
    assert first.state.store.folder != second.state.store.folder
    assert "another window" in analyst.notice.text


def test_odd_images_can_be_shown_and_painted(analyst, tmp_path):
    write_geotiff(tmp_path / "empty.tif", Raster.from_array(np.full((5, 5, 2), np.nan)))
    Image.new("L", (1, 1)).save(tmp_path / "dot.png")
    Image.new("RGB", (40, 1)).save(tmp_path / "row.png")
    window = analyst.open()
    window.open_paths([tmp_path])
    for number in range(3):
        analyst.show(number)
        analyst.drag((0, 0))
        assert window.canvas.labels[0, 0] == 1
        window.grab()
    window.results.fit.click()
    analyst.wait()
    assert window.state.model is None and analyst.notice.role == "error"
