def test_a_wrong_unit_is_refused_and_can_be_put_right(app, files):
    app.drop_files(files / "plumes.hdr", files / "library")
    panel = app.panel("cube")
    panel.radiance_unit.pick("microflick")
    app.settle()
    assert "cannot be in microflick" in panel.notes.text()
    refused = app.run("auto")
    assert not refused.result and "W/m²/sr/µm gives" in str(refused.task.error)
    app.panel("cube").radiance_unit.pick("W/m²/sr/µm")
    app.settle()
    assert app.run("auto").result.plumes
