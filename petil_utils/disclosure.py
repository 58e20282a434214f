"""`min_cell`: which counts of patients a report may show.

Whatever shows a count asks the rule of the study that was opened last. There are three remedies.

- A table by levels withholds each small count, with enough others that no subtraction recovers it.
- A lone count is given as '<5' if it is small, and as 'about 411' if it is within a few of a total that is shown.
- Counts in figures, and counts that are nested in time, are rounded.
"""

from __future__ import annotations

import threading
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from .cohort.data import Cohort, Data
from .stats.metrics import Metric, Truth

WITHHELD = "withheld"
WITHHELD_METRIC = Metric(np.inf, np.inf, np.inf)  # results.json has nulls for it
MISSING = "(missing)"
OF_CALLS = ("accuracy", "sensitivity", "specificity", "ppv", "npv", "f1", "mcc")
CELLS = ("tp", "fn", "tn", "fp")


@dataclass(repr=False)
class Rule:
    """With the default minimum, everything is shown."""

    least: int = 0
    totals: list[int] = field(default_factory=list)  # that are shown exactly; no two are close
    data: Data | None = None

    @property
    def applies(self) -> bool:
        return self.least > 1

    def any_small(self, *counts: Any) -> bool:
        """Zero gives nobody away."""
        return self.applies and any(np.any((np.asarray(each) > 0) & (np.asarray(each) < self.least)) for each in counts)

    # Lone counts

    def _near(self, n: float) -> int | None:
        return next((total for total in self.totals if self.any_small(abs(total - n))), None)

    def is_exact(self, n: float) -> bool:
        return not self.any_small(n) and (n == 0 or self._near(n) is None)

    def tally(self, n: float) -> str:
        if self.any_small(n):
            return f"<{self.least}"
        return f"{int(n):,}" if self.is_exact(n) else f"about {self._near(n):,}"

    def number(self, n: int) -> int | None:
        """For results.json and the model file."""
        return int(n) if self.is_exact(n) else None

    # Rounding

    def rounded(self, counts: Any) -> Any:
        """To multiples of the minimum. A small count becomes zero."""
        if not self.applies:
            return counts
        return (counts >= self.least) * ((counts + self.least // 2) // self.least * self.least)

    def roughly(self, n: int) -> str:
        """A rounded count, as text."""
        if self.any_small(n):
            return f"<{self.least}"
        return f"about {self.rounded(n):,}" if self.applies and n else f"{n:,}"

    # Tables

    def closed(self, counts: pd.DataFrame, already: Iterable[Any] = ()) -> set[Any]:
        """The rows to withhold from a table whose totals may be known: those with a small cell, then the smallest.

        Two rows at least are withheld, and in no column do they add up to a small count.
        """
        if not self.applies:
            return set()
        counts = counts[counts.sum(axis="columns") > 0]
        is_hidden = counts.index.isin(list(already)) | counts.map(self.any_small).any(axis="columns").to_numpy()
        needed = counts.sum().clip(upper=self.least)
        while is_hidden.any() and not is_hidden.all():
            sums = counts[is_hidden].sum()
            short = (sums > 0) & (sums < needed)
            if is_hidden.sum() > 1 and not short.any():
                break
            would_help = ~is_hidden
            if short.any():
                would_help &= counts.loc[:, short].to_numpy().any(axis=1)
            is_hidden[np.where(would_help, counts.sum(axis="columns"), np.inf).argmin()] = True
        return set(counts.index[is_hidden])

    def hidden_levels(self, column: pd.Series, *splits: Any, already: Iterable[str] = ()) -> set[str]:
        """The levels whose counts are withheld, when they are divided by each split in turn.

        Every table of one cohort's column gets the same answer, or more for a finer split, so none fills another's
        gaps. ``MISSING`` is a level, and a number has one other.
        """
        if not self.applies:
            return set()
        levels = np.where(column.isna(), MISSING, column.astype(str) if column.dtype == "category" else "")
        hidden = self.closed(pd.Series(levels).value_counts().sort_index().to_frame())
        for number in range(1, len(splits) + 1):
            classes = [np.nan_to_num(np.asarray(split, float), nan=-1) for split in splits[:number]]
            hidden = self.closed(pd.crosstab(levels, classes), hidden)
        return hidden | set(already)

    def shown_times(self, years: Any, event: Any, times: Iterable[float]) -> list[float]:
        """The times at which a curve may be read: enough are at risk, and enough events have come since the last."""
        if not self.applies:
            return list(times)
        everyone = np.sort(years)
        events = np.sort(np.asarray(years)[np.asarray(event, bool)])
        shown = []
        counted = 0
        for time in times:
            so_far = int(np.searchsorted(events, time, "right"))
            at_risk = len(everyone) - np.searchsorted(everyone, time)
            if not self.any_small(so_far - counted, at_risk):
                shown.append(time)
                counted = so_far
        return shown

    # Calls

    def hides_calls(self, truth: Truth, called: np.ndarray) -> bool:
        """Whether the two-by-two table has a small cell. Over repeats, its cells are means."""
        if not self.applies:
            return False
        known = truth.weight > 0
        yes = np.atleast_2d(called).mean(axis=0)[known]
        y = truth.y[known]
        return self.any_small(np.rint([y @ yes, y @ (1 - yes), (1 - y) @ yes, (1 - y) @ (1 - yes)]))

    def of_calls(self, metrics: dict[str, Any], truth: Truth, called: np.ndarray) -> dict[str, Any]:
        """The measures, without any from which a small cell of the two-by-two table could be worked out."""
        if not self.hides_calls(truth, called):
            return metrics
        withheld = {key: metrics[key] and WITHHELD_METRIC for key in OF_CALLS if key in metrics}
        return metrics | withheld | {key: None for key in CELLS if key in metrics}


_opened = threading.local()  # a batch may run several studies at once


def rule() -> Rule:
    """That of the study that was opened last."""
    return getattr(_opened, "rule", None) or Rule()


def adopt(data: Data) -> None:
    """Follow a study's `min_cell` from now on."""
    adopted = Rule(data.study.min_cell, [], data)
    if adopted.applies:
        cohorts = [data.cohort, *data.external.values()]
        for total in [*map(len, cohorts), *(each for cohort in cohorts for each in _totals(cohort, data))]:
            if total and adopted.is_exact(total):
                adopted.totals.append(int(total))
    _opened.rule = adopted


def _totals(cohort: Cohort, data: Data) -> Iterable[int]:
    """The counts that others are likely to be subtracted from, the most important first."""
    for outcome in data.study.outcomes:
        status = cohort.outcomes[outcome]
        yield from (status.count(), (status == 1).sum(), (status != 1).sum(), (status == 2).sum())
    for outcome in data.study.endpoints:
        status = cohort.outcomes[outcome]
        years = cohort.outcomes[f"{outcome}_years"]
        for horizon in reversed(data.study.horizons):
            yield ((status == 1) & (years <= horizon)).sum()
            yield ((status > 0) | (years >= horizon)).sum()
