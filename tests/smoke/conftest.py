import pytest

from plumelab import smoke


@pytest.fixture(scope="session")
def quick():
    """Settings that keep every stage but make each short."""
    return smoke.SmokeSettings(pixels=1500, generations=2)


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    """Folders of images and of masks. Tests must not change them."""
    return smoke.write_example(tmp_path_factory.mktemp("example"), count=4, size=64)


@pytest.fixture(scope="session")
def model(example, quick):
    return smoke.fit(smoke.labelled_images(*example), quick)
