"""`min_cell`: which counts of patients a report may show.

Whatever shows a count asks the rule of the study that was opened last. There are three remedies.

- A table by levels withholds each small count, with enough others that no subtraction recovers it.
- A lone count is given as '<5' if it is small. Only a cohort's size and its totals by outcome are exact.
- Any other count is rounded, as in 'about 410', and so are those behind a figure.
"""

import threading
from collections.abc import Iterable, Iterator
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
    totals: set[int] = field(default_factory=set)  # the lone counts that are shown exactly
    nearly_all: dict[int, int] = field(default_factory=dict)  # counts within a few of a cohort's size, with that size
    data: Data | None = None
    has_rounded: bool = False  # since the last figure was begun

    @property
    def applies(self) -> bool:
        return self.least > 1

    def any_small(self, *counts: Any) -> bool:
        """Zero gives nobody away."""
        return self.applies and any(np.any((np.asarray(each) > 0) & (np.asarray(each) < self.least)) for each in counts)

    # Lone counts

    def is_exact(self, n: float) -> bool:
        return not self.applies or n == 0 or n in self.totals

    def tally(self, n: int) -> str:
        """Nearly all of a cohort is rounded as the whole would be, or the two could pin down their difference."""
        if self.is_exact(n):
            return f"{n:,}"
        return self.roughly(n if self.any_small(n) else self.nearly_all.get(n, n))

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

    def percent(self, counts: Any, among: int) -> Any:
        """For a figure. An exact denominator could be read back from the heights."""
        return 100 * self.rounded(counts) / max(self.rounded(among), 1)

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

    def hidden_for(self, column: pd.Series, cohort: Cohort, outcome: str) -> set[str]:
        """The levels of one of a cohort's columns that are withheld in any table of an outcome.

        Recurrence is divided by death too, since the two outcomes' tables would subtract to those alive after one.
        """
        status = cohort.outcomes[outcome]
        if outcome == "recurrence" and "death" in cohort.outcomes:
            status = status + 3 * (cohort.outcomes["death"] == 1)
        return self.hidden_levels(column, status)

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
        cohorts = [data.cohort, *data.external.values()]
        for cohort in cohorts:
            _add_totals(adopted, cohort, data)
        adopted.totals -= set(adopted.nearly_all)
        for cohort in cohorts:  # totals go by their value, which a telling count may happen to share
            adopted.totals -= {part for total, part in _parts_in_time(cohort, data) if adopted.any_small(total - part)}
        adopted.totals |= {len(cohort) for cohort in cohorts}
        adopted.totals = {total for total in adopted.totals if total >= adopted.least}
    _opened.rule = adopted


def _add_totals(adopted: Rule, cohort: Cohort, data: Data) -> None:
    """Each outcome's patients, events and non-events, as far as their differences are not small."""
    for outcome in data.study.outcomes:
        recorded = int(cohort.outcomes[outcome].count())
        events = int((cohort.outcomes[outcome] == 1).sum())
        if not adopted.any_small(recorded - events):
            adopted.totals.add(events)
        if adopted.any_small(len(cohort) - recorded):
            adopted.nearly_all[recorded] = len(cohort)
        elif not adopted.any_small(events, recorded - events):
            adopted.totals |= {recorded, recorded - events}
        else:
            adopted.totals.add(recorded)


def _parts_in_time(cohort: Cohort, data: Data) -> Iterator[tuple[int, int]]:
    """Counts of a time to an event, each after a total that it is part of."""
    for outcome in data.study.endpoints:
        status = cohort.outcomes[outcome]
        years = cohort.outcomes[f"{outcome}_years"]
        yield status.isin([0, 2]).sum(), (status == 2).sum()
        for horizon in data.study.horizons:
            yield (status == 1).sum(), ((status == 1) & (years <= horizon)).sum()
            yield status.count(), ((status > 0) | (years >= horizon)).sum()
