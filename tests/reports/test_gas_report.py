import re
from dataclasses import replace
from html.parser import HTMLParser

import msgspec
import numpy as np
import pytest
from pypdf import PdfReader

import plumelab
from plumelab.core.errors import PlumelabError, Stopped
from plumelab.core.monitor import Monitor
from plumelab.model.names import written_name
from plumelab.reports.catalogue import available
from plumelab.reports.document import (
    Bullets,
    Caution,
    Document,
    Heading,
    Text,
    write_document,
)
from plumelab.reports.gas_report import gas_report, write_report
from plumelab.reports.options import ReportOptions
from plumelab.reports.plots import Figure
from plumelab.reports.tables import TABLES, Table
from plumelab.results.result import InputFile
from tests.reports.made_up import (
    HASH,
    NOT_GAS,
    ODD_NAMES,
    POOR,
    UNKNOWN,
    blank,
    judged,
    surveyed,
    unconverged,
    whole_account,
    with_plumes,
)


def squeezed(text):
    return re.sub(r"\s", "", text)


def pages(path):
    return [squeezed(page.extract_text()) for page in PdfReader(path).pages]


def sections(document):
    return [each.text for each in document.blocks if isinstance(each, Heading) and each.level == 1]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.text, self.tags, self.links = "", set(), []
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_first_page_has_the_cautions_and_findings_and_the_rest_the_provenance(tmp_path):
    marks = {"modelled": ["methanol"], "synthetic": True}
    runs = [with_plumes(**marks), unconverged(**marks)]
    first, *rest = pages(write_report(runs, tmp_path / "report.pdf"))
    for words in ("Synthetic:", "Modelled signatures", "SBIMS. Not converged", "140 ± 20"):
        assert squeezed(words) in first
    for words in (HASH, "--seed 4711", "0.1.0", "plumelab identify flight.hdr"):
        assert squeezed(words) in "".join(rest)
    assert sections(gas_report(runs)) == [
        *("Plume 1: ammonia + ethylene", "Plume 2: unidentified gas", "Notes and other runs"),
        *("Maps", "Against the truth", "Comparison", "Provenance"),
        *("Appendix: convergence", "Appendix: tallies and signatures"),
    ]


def test_a_site_gets_a_page_of_sources_and_then_a_page_for_each_plume(tmp_path):
    options = ReportOptions("Works <b>", "4 May", "Ana", "Calm.\nDry.", sections=["plumes"])
    first, one, two, review = pages(write_report(surveyed(), tmp_path / "a.pdf", options=options))
    for page, expected in (
        (first, ("Works <b>", "4 May", "Ana", "Dry.", "13.0 ± 3.0 kg/h", "doubtful, edited")),
        (first, ("0.00009° S, 3.00001° E", "98%", "rejected 1 plume", "14 ppm·m or 4", "UTM")),
        (one, (*ODD_NAMES[:2], "towards the east (090°)", "outline redrawn", "Flow (L/s)")),
        (two, ("unidentified", "No mixture in the library")),
        (review, ("Plume 3: rejected", "A roof", "The method's own answer")),
    ):
        assert [words for words in expected if squeezed(words) not in page] == []


def test_what_the_analyst_rejected_is_on_no_map_and_in_no_table():
    blocks = gas_report([surveyed()]).blocks
    panels = [panel for each in blocks if isinstance(each, Figure) for panel in each.panels]
    tops = {
        ring[0][0] for it in panels for each in getattr(it, "outlines", ()) for ring in each.rings
    }
    assert tops == {4.5, 29.5}
    assert not [each for each in blocks if isinstance(each, Table) and "roof" in str(each.rows)]


def test_rejecting_every_plume_is_said_in_the_headline():
    result = replace(surveyed(), plumes=(), plume_id=None, present=blank().present)
    assert gas_report([result]).blocks[0].text.endswith("The analyst rejected 1 plume.")


def test_folders_are_left_out_unless_asked_for(tmp_path):
    result = blank(cube_files=(InputFile("/home/ana/flight.hdr", 1, HASH),))
    result.settings = result.settings.updated(atmosphere="C:\\Users\\ana\\air.csv")
    result.notes = ("Wavelengths are from /home/ana/flight.wvl.",)
    result.region = result.analysed
    how = {"result_files": [tmp_path / "r.h5"], "overwrite": True}
    text = Page(write_report(result, tmp_path / "a.html", **how)).text
    assert not re.search(r"\bana\b|/data|pytest", text) and "--region r.h5:region" in text
    assert "ana/" not in str([each.rows for each in available(TABLES, [result]).values()])
    full = ReportOptions(full_paths=True)
    assert (
        "/home/ana/flight.hdr"
        in Page(write_report(result, tmp_path / "a.html", options=full, **how)).text
    )


def test_several_cubes_begin_with_one_table_of_all_their_sources():
    other = with_plumes(
        cube_files=(InputFile("/data/other.hdr", 1, "other"),), cube_name="other.hdr"
    )
    table = next(each for each in gas_report([surveyed(), other]).blocks if isinstance(each, Table))
    assert [row[0] for row in table.rows] == ["flight.hdr"] * 3 + ["other.hdr"] * 3


def test_odd_names_stay_text_in_both_formats(tmp_path):
    name = "</title><script>alert(1)</script>#pagebreak().hdr"
    result = judged(ODD_NAMES, 1, cube_name=name)
    page = Page(write_report(result, tmp_path / "report.html"))
    names = list(map(written_name, ODD_NAMES))
    assert all(text in page.text for text in (*names, name))
    assert not page.tags & {"script", "b", "link"}
    assert page.links and all(link.startswith(("data:", "#")) for link in page.links)
    first = pages(write_report(result, tmp_path / "report.pdf"))[0]
    assert all(squeezed(text) in first for text in (*names[:2], name, "{{ 7*7 }}"))


def test_a_negative_report_gives_the_limits():
    result = replace(blank("auto"), detection_limits={"ammonia": 12.0})
    lists = [block.items for block in gas_report([result]).blocks if isinstance(block, Bullets)]
    assert lists[:2] == [
        ["ethylene and methanol: this run sets no detection limit"],
        ["ammonia: not detected above 12 ppm·m"],
    ]


def test_the_first_page_accounts_for_every_gas_and_later_ones_for_what_is_not_gas(tmp_path):
    result = judged()
    first, *rest = pages(write_report(result, tmp_path / "report.pdf"))
    missing = [words for words in whole_account(result) if squeezed(words) not in first]
    assert missing == [POOR, UNKNOWN]  # which are on the plumes' own pages
    for words in (
        POOR,
        UNKNOWN,
        "Judged not to be gas",
        NOT_GAS["air"],
        "first 12 of 15",
        "4 of 15 candidates",
    ):
        assert squeezed(words) in "".join(rest)


def test_a_poor_fit_is_marked_on_every_map_and_rejected_candidates_have_their_own():
    figures = [block for block in gas_report([judged()]).blocks if isinstance(block, Figure)]
    outlined = [
        [outline.label for outline in panel.outlines]
        for figure in figures
        for panel in figure.panels
        if getattr(panel, "outlines", ())
    ]
    both, poor = ["1 (poor fit)", "2"], ["1 (poor fit)"]
    assert outlined[:-1] == [both, both, [""], both, poor, poor, both]
    assert outlined[-1][:2] == ["1", "2"] and len(outlined[-1]) == 15


def test_plumes_past_the_first_page_still_get_their_reasons():
    result = judged()
    many = [
        msgspec.structs.replace(result.plumes[1], id=n, reason=f"Why {n}.") for n in range(1, 46)
    ]
    blocks = gas_report([replace(result, plumes=tuple(many))]).blocks
    lines = [line for block in blocks if isinstance(block, Bullets) for line in block.items]
    lines += [block.text for block in blocks if isinstance(block, Caution)]
    assert all(any(line.endswith(f"Why {n}.") for line in lines) for n in range(1, 46))


def test_a_run_on_a_region_is_mapped_close_up():
    result = with_plumes(shape=(3000, 60))
    result.analysed[20:] = result.analysed[:, :8] = False
    result.region = result.analysed
    findings = next(block for block in gas_report([result]).blocks if isinstance(block, Figure))
    (panel,) = findings.panels
    assert (panel.origin, panel.values.shape) == ((0, 3), (25, 57))
    assert np.argwhere(panel.values)[0].tolist() == [5, 10 - 3]


def test_five_hundred_chemicals_make_no_longer_tables_or_figures():
    names = [f"gas {place}" for place in range(500)]
    blocks = gas_report([with_plumes(names), unconverged(names)]).blocks
    assert max(len(block.rows) for block in blocks if isinstance(block, Table)) <= 24
    assert sum(len(block.panels) for block in blocks if isinstance(block, Figure)) <= 30


def test_every_plume_has_a_page():
    result = surveyed()
    plumes = tuple(msgspec.structs.replace(result.plumes[1], id=place + 1) for place in range(130))
    blocks = gas_report([replace(result, plumes=plumes)]).blocks
    titles = [block.text for block in blocks if isinstance(block, Heading) and block.new_page]
    assert titles[:130] == [f"Plume {place + 1}: unidentified gas" for place in range(130)]


def test_hundreds_of_long_words_in_one_paragraph_are_typeset(tmp_path):
    words = [f"a_name_too_long_for_a_table_cell_{place}" for place in range(600)]
    path = write_document(Document("Words", blocks=[Text(" ".join(words))]), tmp_path / "a.pdf")
    assert words[-1] in pages(path)[-1]


@pytest.mark.parametrize("shape", [(1, 1), (1, 50)])
def test_a_sliver_of_a_cube_that_is_not_thermal_is_reported(tmp_path, shape):
    result = replace(blank(shape=shape, names=["one"], thermal=False), atmosphere=None)
    text = Page(write_report(result, tmp_path / "report.html")).text
    assert "not thermal radiance" in text and "ppm·m" not in text


def test_real_runs_of_every_kind_are_compared(two_plumes, tmp_path):
    cube, library, truth = two_plumes
    methods = "auto", "bims", "lasso", "ace", "rx"
    runs = [plumelab.identify(cube, library, truth=truth, method=name) for name in methods]
    text = Page(write_report(runs, tmp_path / "report.html")).text
    assert all(f"{run.score.mcc:.3f}" in text for run in runs[:4])
    assert "Plume 2: " in text and "less the background and whitened" in text


def test_a_stopped_or_refused_report_leaves_the_old_one(tmp_path):
    (path := tmp_path / "report.pdf").write_text("old")
    stopped = Monitor()
    stopped.stop_requested = True
    with pytest.raises(Stopped):
        write_report(blank(), path, overwrite=True, monitor=stopped)
    with pytest.raises(PlumelabError, match="already exists"):
        write_report(blank(), path)
    with pytest.raises(PlumelabError, match=r"\.pdf or \.html"):
        write_report(blank(), tmp_path / "report.docx")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]
