"""One form for the tables that say where a run departs from a paper."""

from typing import NamedTuple

import pandas as pd


class Departure(NamedTuple):
    """A step of a paper, what the paper does there, and what this run did."""

    step: str
    paper: str
    here: str


def as_table(departures: list[Departure]) -> pd.DataFrame:
    """A row for each departure."""
    return pd.DataFrame(departures, columns=["Step", "The paper", "This run"])
