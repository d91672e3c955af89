"""The atmosphere's transmittance from a table, such as a radiative-transfer code writes."""

import re

import numpy as np

from plumelab.core.files import StrPath
from plumelab.formats.reading import reading
from plumelab.formats.signature_table import columns_in
from plumelab.formats.spectrum import ascending_curve, guess_axis_unit, without_fill
from plumelab.formats.text_table import read_table

_SLACK = 0.05  # how far a measured curve may stray outside 0 to 1


def read_transmittance(path: StrPath) -> tuple[np.ndarray, np.ndarray]:
    """Ascending wavenumber (cm⁻¹) and transmittance (0 to 1), from fractions or percentages."""
    table = read_table(path)
    with reading(path, "a transmittance curve"):
        columns = columns_in(table)
        for pattern in (r"(?i)trans|tau|τ", r"(?i)tot|combin"):
            columns = [each for each in columns if re.search(pattern, each.label)] or columns
        if len(columns) > 1:
            raise ValueError(
                f"it has {len(columns)} columns of values; head the right one “total transmittance”"
            )
        _, values, axis, unit, _ = columns[0]
        unit = unit or guess_axis_unit(axis)
        wavenumber, values = ascending_curve(axis, unit, without_fill(values))
        low, high = values.min(), values.max()
        if high > 2:
            values = values / 100
        if values.min() < -_SLACK or values.max() > 1 + _SLACK:
            raise ValueError(f"its values, {low:g} to {high:g}, are not fractions or percentages")
    return wavenumber, values.clip(0, 1)
