import pytest
from pypdf import PdfReader

from plumelab_app.cli.main import main
from tests.reports.made_up import unconverged, with_plumes


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with_plumes().save("auto.h5")
    unconverged().save("sbims.h5")
    (tmp_path / "notes.h5").write_text("not a result")
    return tmp_path


def test_report_names_the_saved_result_in_its_replay():
    assert main(["report", "auto.h5", "--out", "report.pdf"]) == 0
    text = "".join(page.extract_text() for page in PdfReader("report.pdf").pages)
    assert "auto.h5" in "".join(text.split()) and "RESULT.h5" not in text


def test_a_report_takes_a_site_and_leaves_out_its_appendix_and_a_figure_takes_a_width():
    choices = ["--site", "North works", "--without", "appendix", "--without", "maps"]
    assert main(["report", "sbims.h5", "--out", "a.pdf", *choices]) == 0
    text = "".join(page.extract_text() for page in PdfReader("a.pdf").pages)
    assert "North works" in text and "Not converged" in text and "Appendix" not in text
    assert (
        main(["export", "auto.h5", "--figure", "findings", "--width", "127", "--out", "b.pdf"]) == 0
    )
    assert PdfReader("b.pdf").pages[0].mediabox.width == pytest.approx(360)
    assert main(["export", "auto.h5", "--table", "plumes", "--letters", "--out", "c.csv"])


def test_all_writes_exactly_what_list_offers(folder, capsys):
    assert main(["export", "auto.h5", "--list"]) == 0
    listed = {"-".join(line.split()[:2])[2:] for line in capsys.readouterr().out.splitlines()}
    assert main(["export", "auto.h5", "--all", "--figure-format", "svg", "--out", "all"]) == 0
    assert {path.stem for path in (folder / "all").iterdir()} == listed | {"plumes"}
    assert {"figure-evidence", "table-confusion", "map-column-density"} <= listed


def test_several_results_give_one_table(folder):
    assert main(["export", "auto.h5", "sbims.h5", "--table", "metrics", "--out", "m.csv"]) == 0
    lines = (folder / "m.csv").read_text("utf-8-sig").splitlines()
    assert [line.split(",")[:2] for line in lines[1:]] == [["Auto", "225"], ["SBIMS", "200"]]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("report absent.h5 --out r.pdf", "absent.h5"),
        ("report notes.h5 --out r.pdf", "notes.h5"),
        ("report auto.h5 --out nowhere/r.pdf", "does not exist"),
        ("export auto.h5 --figure traces --out t.png", "Available: findings"),
        ("export auto.h5 --figure findings --out t.csv", ".png, .svg or .pdf"),
        ("export auto.h5 --table plumes --out t.xlsx", ".csv"),
        ("export auto.h5 --map present --out t.png", ".tif or .hdr"),
        ("export auto.h5 sbims.h5 --plumes --out p.geojson", "one result"),
        ("export auto.h5 --recipe --out p.toml", "No plume was embedded"),
        ("export auto.h5 --figure findings --out auto.h5 --overwrite", "is an input"),
        ("export auto.h5 --plumes", "--out"),
    ],
)
def test_a_slip_gets_a_message_and_writes_nothing(folder, capsys, command, message):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert main(command.split()) == 1
    assert message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
