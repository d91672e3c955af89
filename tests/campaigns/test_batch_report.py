from pathlib import Path

import pytest
from pypdf import PdfReader

from plumelab.campaigns.batch_report import write_batch_report
from plumelab.campaigns.batch_summary import BatchRow, summarised, summary_table
from plumelab.core.errors import PlumelabError
from tests.reports.made_up import surveyed


@pytest.fixture
def rows(tmp_path):
    result, home = surveyed(), Path("/home/ana b")
    result.save(tmp_path / "a.h5")
    error = f"{home}/may/b.hdr is cut short, at 3 kg/h. See /home/ana b/other folder/b.img."
    return [
        BatchRow(home / "may/a.hdr", "done", tmp_path / "a.h5", summarised(result)),
        BatchRow(home / "may/b.hdr", "failed", error=error),
        BatchRow(home / "may/c.hdr", "done", tmp_path / "gone.h5"),
    ]


def test_the_first_page_has_amounts_and_every_cube_that_is_not_accounted_for(rows, tmp_path):
    first, second = PdfReader(write_batch_report(rows, tmp_path / "summary.pdf")).pages[:2]
    text = " ".join(first.extract_text().split())
    for words in (
        "1 of 3 cubes",
        "known of b.hdr",
        "known of c.hdr",
        "13.0 ± 3.0 kg/h",
        "140 ± 20",
    ):
        assert words in text
    assert "ana b" not in text and "pytest" not in text
    assert "methanol: not detected above 14" in second.extract_text()


def test_the_summary_has_amounts_and_no_folders(rows):
    table = summary_table(rows)
    done, failed, _ = (dict(zip(table.columns, row, strict=True)) for row in table.rows)
    assert done["Cube"] == "a.hdr" and "(13.0 ± 3.0 kg/h)" in done["Amounts"]
    assert failed["Error"] == "b.hdr is cut short, at 3 kg/h. See b.img."


def test_only_an_earlier_batchs_report_is_replaced_unasked(rows, tmp_path):
    path = write_batch_report(rows[1:], tmp_path / "summary.pdf")
    write_batch_report(rows[1:], path)
    path.write_text("mine")
    with pytest.raises(PlumelabError, match="already exists"):
        write_batch_report(rows[1:], path)
