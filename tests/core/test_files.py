import os
import stat

import pytest

from plumelab.core.errors import PlumelabError
from plumelab.core.files import atomic_output, check_output

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes and pipes")


@posix_only
def test_a_private_file_stays_private_when_replaced(tmp_path):
    (path := tmp_path / "work.plumelab").touch(0o600)
    with atomic_output(path) as partial:
        partial.write_text("new")
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == ("new", 0o600)


@posix_only
def test_only_an_ordinary_file_is_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(PlumelabError, match="not an ordinary file"):
        check_output(tmp_path / "pipe", overwrite=True)


def test_the_longest_name_can_be_written(tmp_path):
    with atomic_output(path := tmp_path / f"{'x' * 250}.h5") as partial:
        partial.write_text("new")
    assert list(tmp_path.iterdir()) == [path]
