import pytest

from plumelab.formats.reading import read_text

ROWS = "".join(f"{700 + step / 2},{step * 1e-5:.3e}\n" for step in range(3000))
PACKED = "700@A1%%J)#j5KLm%TnO%J2k@?\n" * 200


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "ENVI\nwavelength units = µm\n",
        "Wellenlänge (µm);Éthanol, 25 °C\n" + ROWS,
        ROWS + "# W/m²/sr/µm\n" + ROWS,
        "##TITLE=Éther\n" + PACKED,
    ],
    ids=["header", "table", "late", "packed"],
)
def test_text_keeps_its_letters(tmp_path, text, encoding):
    (tmp_path / "x.txt").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "x.txt") == text
