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
from plumelab.reports.document import Bullets, Document, Heading, Text, write_document
from plumelab.reports.gas_report import gas_report, write_report
from plumelab.reports.plots import Figure
from plumelab.reports.tables import Table
from tests.reports.made_up import (
    HASH,
    NOT_GAS,
    ODD_NAMES,
    blank,
    judged,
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
    for words in ("Synthetic:", "Modelled signatures", "SBIMS. Not converged", "140 ± 20 ppm·m"):
        assert squeezed(words) in first
    for words in (HASH, "--seed 4711", "0.1.0", "plumelab identify /data/flight.hdr"):
        assert squeezed(words) in "".join(rest)
    assert sections(gas_report(runs)) == [
        *("Findings", "Maps", "Evidence", "Against the truth", "Convergence", "Comparison"),
        *("Tallies", "Signatures and background", "Provenance"),
    ]


def test_odd_names_stay_text_in_both_formats(tmp_path):
    name = "</title><script>alert(1)</script>#pagebreak().hdr"
    result = judged(ODD_NAMES, 1, cube_name=name)
    page = Page(write_report(result, tmp_path / "report.html"))
    assert all(text in page.text for text in (*ODD_NAMES, name))
    assert not page.tags & {"script", "b", "link"}
    assert page.links and all(link.startswith(("data:", "#")) for link in page.links)
    first = pages(write_report(result, tmp_path / "report.pdf"))[0]
    assert all(squeezed(text) in first for text in (*ODD_NAMES[:2], name, "{{ 7*7 }}"))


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
    assert [words for words in whole_account(result) if squeezed(words) not in first] == []
    for words in ("Judged not to be gas", NOT_GAS["air"], "first 12 of 15", "4 of 15 candidates"):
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
    assert outlined[:-1] == [both, poor, poor, both]
    assert outlined[-1][:2] == ["1", "2"] and len(outlined[-1]) == 15


def test_plumes_past_the_first_page_still_get_their_reasons():
    result = judged()
    many = [
        msgspec.structs.replace(result.plumes[1], id=n, reason=f"Why {n}.") for n in range(1, 31)
    ]
    blocks = gas_report([replace(result, plumes=tuple(many))]).blocks
    lines = [line for block in blocks if isinstance(block, Bullets) for line in block.items]
    assert all(f"Plume {n}: unidentified. Why {n}." in lines for n in range(1, 31))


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
    assert sum(len(block.panels) for block in blocks if isinstance(block, Figure)) <= 24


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
