import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plumelab.core.errors import PlumelabError
from plumelab.model.plume import Plume
from plumelab.simulate.plume_file import EmbeddingRecord, read_plumes, read_recipe, write_plumes

PLAIN = """[[plume]]
shape = "rectangle"
centre = [60, 200]     # row, column
size = [31, 41]
profile = "uniform"
temperature = 297.0
chemicals = { Ammonia_anhydrous = 150.0 }   # ppm·m
"""
positions = st.tuples(st.floats(-1e4, 1e4), st.floats(-1e4, 1e4))
contents = {
    "chemicals": st.dictionaries(st.text(), st.floats(0, 1e9), min_size=1, max_size=3),
    "name": st.text(),
    "temperature": st.none() | st.floats(100, 2000),
    "profile": st.sampled_from(["uniform", "gaussian", "turbulent"]),
    "source_temperature": st.none() | st.floats(100, 2000),
    "seed": st.integers(0, 2**31),
    "blur": st.floats(0, 10),
}
plumes = st.fixed_dictionaries(
    contents
    | {
        "shape": st.sampled_from(["rectangle", "ellipse", "wind"]),
        "centre": positions,
        "size": st.tuples(st.floats(1e-9, 1e4), st.floats(0.1, 1e4)),
        "angle": st.floats(-720, 720),
    }
) | st.fixed_dictionaries(
    contents
    | {
        "shape": st.just("polygon"),
        "vertices": st.lists(positions, min_size=3, max_size=5).map(tuple),
    }
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_the_documented_layout_as_editors_save_it(tmp_path, encoding):
    (tmp_path / "plumes.toml").write_text(PLAIN, encoding, newline="\r\n")
    assert read_plumes(tmp_path / "plumes.toml") == (
        Plume(
            centre=(60, 200), size=(31, 41), temperature=297, chemicals={"Ammonia_anhydrous": 150}
        ),
    )


@given(st.lists(plumes, min_size=1, max_size=3))
def test_any_plumes_survive_the_file(tmp_path_factory, fields):
    path = tmp_path_factory.mktemp("plumes") / "plumes.toml"
    written = tuple(Plume(**each) for each in fields)
    record = EmbeddingRecord(seed=4, atmosphere="stock", signatures={"a.b": 'say "x"'})
    write_plumes(path, written, record)
    recipe = read_recipe(path)
    assert (recipe.plumes, recipe.embedding) == (written, record)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("centre", "center", "Plume 1: .*unknown field `center`"),
        ("centre = [60, 200]", "", "needs `centre`"),
        ("[31, 41]", "[31]", "length 2.*size"),
        ("[31, 41]", "[31, -4]", "positive"),
        ("rectangle", "blob", "blob"),
        ("rectangle", "polygon", "takes no `centre`"),
        ("297.0", "24", "kelvin"),
        ("297.0", "297.0\nsource_temperature = 60", "source temperature is in kelvin"),
        ("297.0", "297.0\nblur = nan", "blur must be"),
        ("297.0", "297.0\nseed = -1", "seed cannot"),
        ("150.0", "nan", "amount of Ammonia_anhydrous"),
        ("150.0", '"lots"', "Expected `float`"),
        ("Ammonia_anhydrous = 150.0", "", "no chemicals"),
        ("[[plume]]", "[plume]", "double brackets"),
        ("[[plume]]", "[[plumes]]", "unknown field `plumes`"),
        ("[[plume]]", "version = 3\n[[plume]]", "newer"),
        ("size =", "size", "line 4"),
        (PLAIN, "# nothing yet", r"no \[\[plume\]\]"),
    ],
)
def test_mistakes_name_the_file_and_the_cause(tmp_path, old, new, cause):
    (tmp_path / "mine.toml").write_text(PLAIN.replace(old, new), "utf-8")
    with pytest.raises(PlumelabError, match=rf"mine\.toml.*{cause}"):
        read_plumes(tmp_path / "mine.toml")


@pytest.mark.parametrize(
    "newer", [{}, {"profile": "turbulent"}, {"source_temperature": 350}, {"blur": 1}, {"seed": 1}]
)
def test_a_file_is_of_version_1_unless_it_needs_more(tmp_path, newer):
    write_plumes(tmp_path / "plumes.toml", [Plume(size=(3, 3), chemicals={"SF6": 1}, **newer)])
    tables = tomllib.loads((tmp_path / "plumes.toml").read_text("utf-8"))
    assert tables["version"] == (2 if newer else 1)
    first_keys = {"shape", "centre", "size", "angle", "profile", "chemicals"}
    assert tables["plume"][0].keys() == first_keys | newer.keys()


def test_missing_and_binary_files(tmp_path):
    with pytest.raises(PlumelabError, match=r"absent\.toml"):
        read_plumes(tmp_path / "absent.toml")
    (tmp_path / "cube.img").write_bytes(bytes(range(256)))
    with pytest.raises(PlumelabError, match=r"cube\.img"):
        read_plumes(tmp_path / "cube.img")


def test_a_shape_may_be_in_capitals_and_a_wrong_one_lists_the_choices(tmp_path):
    path = tmp_path / "plumes.toml"
    text = '[[plume]]\nshape = "{}"\ncentre = [5, 5]\nsize = [3, 3]\nchemicals = {{ SF6 = 1 }}\n'
    path.write_text(text.format("ELLIPSE"))
    assert read_plumes(path)[0].shape == "ellipse"
    path.write_text(text.format("circle"))
    with pytest.raises(PlumelabError, match="rectangle, ellipse, polygon, wind"):
        read_plumes(path)
