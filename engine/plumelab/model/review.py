"""What an analyst has done to a result."""

from typing import Literal

import msgspec

Status = Literal["unreviewed", "confirmed", "doubtful", "rejected"]


class Edit(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    text: str  # such as "Plume 2: rejected"; it may quote the analyst's own words
