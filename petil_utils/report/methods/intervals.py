"""The methods on how the intervals of performance were made."""

from __future__ import annotations

from ..facts import Facts
from .sources import Citations


def how_made(facts: Facts, cite: Citations) -> list[str]:
    if not facts.validations:
        return []
    first = facts.validations[0]
    differences = "bootstrap intervals"
    if first.folds == "random":
        differences = f"intervals corrected for overlapping folds {cite('nadeau')}"
    return [
        f"Intervals are 95% ones. That of a held-out AUC came from {first.resamples:,} bootstrap resamples.",
        f"Differences in AUC were given {differences}.",
    ]
