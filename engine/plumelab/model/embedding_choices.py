"""What decides an embedding's values besides the cube and the plumes."""

import msgspec


class EmbeddingChoices(msgspec.Struct, frozen=True, kw_only=True):
    """Kept in a result's provenance. The fields are those of a recipe's [embedding] table."""

    seed: int
    atmosphere: str  # as `--atmosphere` takes it; empty for one that no option would make again
    air_temperature: float | None  # None where it came from the scene
    libraries: tuple[str, ...]
    signatures: dict[str, str]  # each embedded gas, and the source of its signature
