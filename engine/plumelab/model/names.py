"""Names of chemicals and libraries."""

STARTER = "starter"  # the library path that means the modelled signatures shipped with Plumelab


def name_key(name: str) -> str:
    """Names are the same if their letters and digits are."""
    return "".join(filter(str.isalnum, name.casefold()))
