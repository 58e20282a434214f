"""Recognising codes for 'not recorded', such as 999 or -9, among numbers."""

import numpy as np
import pandas as pd

NINES = [99, 99.9, 99.99, 999, 999.9, 999.99, 9_999, 9_999.9, 99_999, 999_999, 9_999_999, 99_999_999]
OTHER_HIGH = [8, 9, 77, 88, 97, 98, 666, 777, 888, 996, 997, 998, 7_777, 8_888, 9_997, 9_998, 88_888, 99_998]
NEGATIVE = [*range(-9, 0), -66, -77, -88, -98, -888, -998, *(-code for code in NINES)]


def suspect_codes(values: pd.Series) -> list[float]:
    """The values that are customary codes, and that stand apart from the rest of a column or tower over it."""
    counts = values.value_counts().sort_index()
    candidates = counts[counts.index.isin([*NINES, *OTHER_HIGH, *NEGATIVE])]
    return [float(code) for code in candidates.index if _is_code(code, counts)]


def _is_code(code: float, counts: pd.Series) -> bool:
    # Codes come in families, such as 998 and 999, whose members must not vouch for each other.
    family = [other for other in (*NINES, *OTHER_HIGH, *NEGATIVE) if other / code > 0.75]
    if code < 0:
        family = [other for other in NEGATIVE if other <= -7 or other <= code]
    rest = counts[~counts.index.isin(family)]
    count = counts[code]
    if len(rest) < 2:  # as in a column that holds nothing else, or 1 for yes and 99 for unknown
        return bool(code in NINES or code <= -7)
    lowest, highest = rest.index[0], rest.index[-1]
    spread = highest - lowest
    is_run = lowest in (0, 1) and len(rest) == spread + 1 and not np.any(rest.index % 1)  # such as 0, 1, 2

    if code < 0 and lowest >= 0:
        # A scale or a change score may well go down to -1, but a count has a long tail and does not.
        is_scale = is_run and len(rest) <= 11
        return bool(code <= -7 or (not is_scale and (count >= 3 or lowest >= 5)))
    if code in (8, 9):  # a Gleason score of 9 or a dose of 8 stands apart too
        is_flag = is_run and len(rest) == 2
        return bool(is_run and code - highest > spread and (count >= 2 or is_flag))
    gap = max(code - highest, lowest - code)
    if code > 0 and code < lowest:
        return False
    if gap > spread and (abs(code) >= 99 or count >= 3):
        return bool(code > 0 or code <= -7)
    nearest = rest.iloc[np.argsort(np.abs(rest.index - code))[:6]]
    return bool(abs(code) in NINES and len(rest) > 10 and count >= max(5, 4 * nearest.max()))


def codes_beyond(values: pd.Series, seen: np.ndarray) -> list[float]:
    """The customary codes among new values that lie far outside the sorted values ``seen`` in development."""
    lowest, highest = seen[0], seen[-1]
    spread = highest - lowest
    far = values[(values > highest + spread) | (values < lowest - spread) | ((values <= -7) & (lowest >= 0))]
    return far[far.isin([*NINES, *NEGATIVE])].unique().tolist()
