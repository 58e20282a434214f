"""`min_cell`: which counts of patients a report may show.

Whatever shows a count asks the rule of the study that was opened last. There are three remedies.

- A table by levels withholds each small count, with enough others that no subtraction recovers it.
- A lone count is given as '<5' if it is small, and as 'about 411' if it is within a few of a total that it is part of.
- Counts in figures, and counts that are nested in time, are rounded.
"""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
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
    blurred: dict[int, int] = field(default_factory=dict)  # counts that are not, each with what stands for it
    events: list[int] = field(default_factory=list)  # the development patients' totals
    data: Data | None = None
    has_rounded: bool = False  # since the last exhibit was shown

    @property
    def applies(self) -> bool:
        return self.least > 1

    def any_small(self, *counts: Any) -> bool:
        """Zero gives nobody away."""
        return self.applies and any(np.any((np.asarray(each) > 0) & (np.asarray(each) < self.least)) for each in counts)

    # Lone counts

    def _near(self, n: float) -> int | None:
        if n in self.totals:
            return None
        return next((total for total in self.totals if self.any_small(abs(total - n))), self.blurred.get(int(n)))

    def near_events(self, n: float) -> int | None:
        """The total of events that this count of them falls just short of, if any."""
        if n in self.events:
            return None
        return next((total for total in self.events if self.any_small(total - n)), None)

    def blur(self, n: int, total: int) -> None:
        """Show a count as about a total that it is part of, if it is within a few of that."""
        if self.any_small(total - n):
            self.blurred[n] = self._near(total) or total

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
        self.has_rounded = True
        return (counts >= self.least) * ((counts + self.least // 2) // self.least * self.least)

    def roughly(self, n: int) -> str:
        """A rounded count, as text."""
        if self.any_small(n):
            return f"<{self.least}"
        return f"about {self.rounded(n):,}" if self.applies and n else f"{n:,}"

    def is_partial(self, outcome: str) -> bool:
        """Whether some development patients lack an outcome. Its groups' sizes are then rounded, to hide who."""
        return self.applies and self.data is not None and bool(self.data.cohort.outcomes[outcome].isna().any())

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

    def hidden_levels(self, column: pd.Series, status: Any = None) -> set[str]:
        """The levels whose counts are withheld: alone, or else as divided by the ``status`` of an outcome.

        Every table of one cohort's column gets the same answer, and division only adds to it, so none fills another's
        gaps. ``MISSING`` is a level, and a number has one other.
        """
        if not self.applies:
            return set()
        levels = np.where(column.isna(), MISSING, column.astype(str) if column.dtype == "category" else "")
        hidden = self.closed(pd.Series(levels).value_counts().sort_index().to_frame())
        if status is None:
            return hidden
        return hidden | self.closed(pd.crosstab(levels, np.asarray(status, float)), hidden)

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

    def shown_thresholds(self, truth: Truth, risk: np.ndarray, thresholds: Iterable[float]) -> list[float]:
        """Those at which decisions may be counted: neither they nor the band between two of them has a small cell."""
        if not self.applies:
            return list(thresholds)
        shown: list[float] = []
        for threshold in thresholds:
            nearest = sorted(shown, key=lambda other: abs(other - threshold))[:4]
            bands = [(risk >= min(threshold, other)) & (risk < max(threshold, other)) for other in nearest]
            if not any(self.hides_calls(truth, called) for called in [risk >= threshold, *bands]):
                shown.append(threshold)
        return shown

    def of_calls(self, metrics: dict[str, Any], truth: Truth, called: np.ndarray) -> dict[str, Any]:
        """The measures, without any from which a small cell of the two-by-two table could be worked out."""
        if not self.hides_calls(truth, called) and self.is_exact(len(truth.y)):
            return metrics
        withheld = {key: metrics[key] and WITHHELD_METRIC for key in OF_CALLS if key in metrics}
        return metrics | withheld | {key: None for key in CELLS if key in metrics}


_opened = threading.local()  # a batch may run several studies at once


def rule() -> Rule:
    """That of the study that was opened last."""
    return getattr(_opened, "rule", None) or Rule()


def adopt(data: Data) -> None:
    """Follow a study's `min_cell` from now on."""
    if rule().data is data:
        return
    adopted = Rule(data.study.min_cell, data=data)
    if adopted.applies:
        for cohort in [data.cohort, *data.external.values()]:
            if adopted.is_exact(len(cohort)):
                adopted.totals.append(len(cohort))
            for counts in _nested_counts(cohort, data):
                for total, part in pairwise(map(int, counts)):
                    adopted.blur(part, total)
        adopted.events = [int((data.cohort.outcomes[outcome] == 1).sum()) for outcome in data.study.outcomes]
    _opened.rule = adopted


def _nested_counts(cohort: Cohort, data: Data) -> Iterator[list[int]]:
    """Runs of counts that a report gives, in which each is part of the one before."""
    for outcome in data.study.outcomes:
        status = cohort.outcomes[outcome]
        yield [(status != 1).sum(), status.isin([0, 2]).sum(), (status == 2).sum()]
        if outcome not in data.study.endpoints:
            continue
        years = cohort.outcomes[f"{outcome}_years"]
        horizons = data.study.horizons
        yield [((status == 1) & (years <= horizon)).sum() for horizon in [np.inf, *reversed(horizons)]]
        yield [((status > 0) | (years >= horizon)).sum() for horizon in [0, *horizons]]
