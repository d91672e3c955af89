"""Pictures in layers."""

import numpy as np
import pytest

from plumelab_app.gui.graphics.drawings import Picture
from plumelab_app.gui.widgets.image_view import ImageView


@pytest.mark.parametrize("change", ["none", "hole", "faded", "removed"])
def test_a_lower_picture_shows_wherever_an_upper_one_lets_it(qtbot, change):
    qtbot.addWidget(view := ImageView())
    view.resize(300, 300)
    view.set_shape(40, 40)
    upper = np.zeros((20, 20, 4), np.uint8) + np.uint8([0, 0, 255, 255])
    upper[5:15, 5:15, 3] = 0 if change == "hole" else 255
    view.set_picture(Picture(np.zeros((40, 40, 4), np.uint8) + np.uint8([255, 0, 0, 255])))
    view.set_picture(Picture(upper, origin=(10, 10)), 1)
    view.set_faded(change == "faded")
    if change == "removed":
        view.set_picture(None, 1)
    screen = view.grab().toImage()

    def red_and_blue(pixel):
        colour = screen.pixelColor(view.to_screen(pixel).toPoint())
        return colour.red(), colour.blue()

    expected = {"none": (0, 255), "faded": (179, 76)}.get(change, (255, 0))
    assert red_and_blue((20, 20)) == pytest.approx(expected, abs=2)
    for beside in ((9, 20), (30, 20), (20, 9), (20, 30)):
        assert red_and_blue(beside) == (255, 0)
