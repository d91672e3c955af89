"""Names of chemicals and libraries."""

import re

STARTER = "starter"  # the library path that means the modelled signatures shipped with Plumelab


def name_key(name: str) -> str:
    """Names are the same if their letters and digits are."""
    return "".join(filter(str.isalnum, name.casefold()))


def written_name(name: str) -> str:
    """As a chemist writes it: a folder's "1_1_1-trichloroethane" is "1,1,1-trichloroethane"."""
    for pattern, mark in (
        (r"(?<![^\W_])(\d\d?|[NO])_(?=(\d\d?|[NO])[-_])", r"\1,"),  # between locants
        (r"(?<![^\W_])(\d\d?|[Nnomp]|cis|trans|sec|tert)_(?=[^\W_])", r"\1-"),
        (r"(?i)\b(H?CFC|[HP]FC|HFO|Freon|Halon)_(?=\d)", r"\1-"),
        (r"(?<=[a-z])_(?=\d[\d,]*-)", "-"),
        (r"(?<=[^\W_])__(?=[^\W_])", ", "),
        (r"_+", " "),
    ):
        name = re.sub(pattern, mark, name)
    return name.strip() or "_"


def gas_label(name: str, modelled: bool = False) -> str:
    """A gas's name for people."""
    return written_name(name) + " (modelled)" * modelled
