import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from plumelab.smoke.store import INDEX_NAME, PackedLabels, Store

LABELS = np.tri(6, 8, dtype="u1")


@pytest.mark.parametrize(("orientation", "quarter_turns"), [(1, 0), (3, 2), (6, -1)])
def test_labels_from_before_exif_was_applied_turn_with_their_photograph(
    tmp_path, orientation, quarter_turns
):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(100 + 100 * LABELS).save(photograph := tmp_path / "x.jpg", exif=exif)
    store = Store(tmp_path)
    store.set_entries(store.with_images([photograph]))
    store.set_labels({store.entries[0].key: PackedLabels.of(LABELS)})
    index = json.loads((tmp_path / INDEX_NAME).read_text())
    del index["entries"][0]["upright"]
    (tmp_path / INDEX_NAME).write_text(json.dumps(index))
    upright = np.rot90(LABELS, quarter_turns)
    assert_array_equal(Store(tmp_path).labelled_images()[0].open()[1], upright)
    Store(tmp_path).set_labels({store.entries[0].key: PackedLabels.of(upright)})
    assert_array_equal(Store(tmp_path).labelled_images()[0].open()[1], upright)
