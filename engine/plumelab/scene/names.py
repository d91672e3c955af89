"""Comparing chemicals' names."""


def name_key(name: str) -> str:
    """Names are the same if their letters and digits are."""
    return "".join(filter(str.isalnum, name.casefold()))
