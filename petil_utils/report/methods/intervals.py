"""The methods on how the intervals of performance were made."""

from __future__ import annotations

from ..facts import Facts
from .sources import Citations


def how_made(facts: Facts, cite: Citations) -> list[str]:
    if not facts.validations:
        return []
    return ["Intervals are 95% ones."]
