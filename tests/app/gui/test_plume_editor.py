import numpy as np

from plumelab.simulate.examples import example


def test_a_turbulent_leak_is_edited_in_the_inspector(app):
    app.open_example("skyline")
    session, inspector = app.session, app.panel("plume")
    assert np.array_equal(
        session.document.scene.cube().band(40), example("skyline").embedded()[0].band(40)
    )
    session.selection.select_shape(0)
    app.settle()
    assert inspector.profile.value == "turbulent" and inspector.source_temperature.number == 340

    for field, text in (("seed", "3"), ("blur", "2"), ("source_temperature", "400")):
        before = session.document.scene.cube().read()
        app.type(getattr(inspector, field), text)
        assert getattr(session.document.project.plumes[0], field) == float(text)
        assert np.abs(session.document.scene.cube().read() - before).max() > 0.1
    assert inspector.verdict.text().startswith("Visible") and not app.errors
