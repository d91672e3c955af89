from tests.reports.made_up import NOT_GAS, POOR, judged, whole_account


def opened(app, folder, result):
    result.save(folder / "result.h5")
    app.drop_files(folder / "result.h5")
    return app.panel("findings"), app.window.scene.map


def test_the_window_accounts_for_every_gas_and_marks_a_poor_fit(app, tmp_path):
    result = judged(each=60, cube_files=())
    _, view = opened(app, tmp_path, result)
    text = app.findings()
    assert [words for words in whole_account(result) if words not in text] == []
    assert "1 (poor fit)" in [each.label for group in view.outlines.values() for each in group]
    card = app.panel("evidence").cards.cards[0]
    assert card.title == "Plume 1 (poor fit)" and POOR in card.text
    assert app.session.runs.current.output.describe_pixel((9, 19))[-1] == "poor fit"


def test_candidates_that_are_not_gas_are_shown_on_request(app, tmp_path):
    result = judged(cube_files=())
    panel, view = opened(app, tmp_path, result)

    def dashed():
        return sum(each.dashed and not each.bold for each in view.outlines["selection"])

    app.click((19, 9), view)
    assert app.session.selection.probe.kind == "patch"
    assert "Candidate" not in app.findings() and not dashed()

    panel.rejected.click()
    assert f"Candidate 15: not gas (sensor). {NOT_GAS['sensor']}" in app.findings()
    assert dashed() == 15
    app.click_item(panel.list, 2)
    assert app.evidence() == result.rejected[0]
    app.click((19, 9), view)
    assert app.evidence() == result.rejected[1]
    card = app.panel("evidence").cards.cards[0]
    assert (card.title, card.text) == ("Candidate 2", f"Not gas (air).\n{NOT_GAS['air']}")

    panel.rejected.click()
    assert "Candidate" not in app.findings() and not dashed()
    assert app.session.selection.probe is None


def test_unticked_gases_were_not_searched_for(app, files):
    app.drop_files(files / "clean.hdr", files / "library")
    app.session.document.edit("Untick", ticked=("SF6", "DMMP"))
    assert app.run("ace").result.not_searched == {"Ammonia": "not chosen"}
    assert "Not searched for: Ammonia: not chosen" in app.findings()
