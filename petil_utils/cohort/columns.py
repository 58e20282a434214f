"""Reading one column of text as numbers, categories, events or dates."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import pandas as pd

from ..errors import InputError
from ..study import MAX_LEVELS, Endpoint, Outcome, Source, Variable
from .cells import MISSING, NO_ANSWER, NUMBER, NUMERAL, fold, key, natural_order, unprefixed

YES = {"1", "yes", "positive", "dead", "died", "death", "deceased", "event", "recurred", "relapsed"}
NO = {"0", "no", "negative", "alive", "living", "censored"}
THREE_DECIMALS = re.compile(r"-?[1-9]\d?\d?\.\d{3}")
DATE_FORMATS = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%d%b%Y"]
DATE_FORMATS += ["%d-%b-%Y", "%d-%b-%y", "%d.%m.%Y", "%d.%m.%y"]
DATE_FORMATS += [s.join([*order, y]) for s in "/-" for y in ("%Y", "%y") for order in (("%d", "%m"), ("%m", "%d"))]


@dataclass
class Column:
    name: str
    file: str
    position: int
    cells: pd.Series
    rows: pd.Series  # of its own file, which after a join is not the index
    source: Source
    label: str | None
    value_labels: dict[str, str]

    def take(self, rows: pd.Index, index: pd.Index) -> Column:
        cells, numbers = self.cells.reindex(rows, fill_value=""), self.rows.reindex(rows, fill_value=0)
        return replace(self, cells=cells.set_axis(index), rows=numbers.set_axis(index))

    def error(self, bad: pd.Series, message: str) -> InputError:
        rows = self.rows[bad].tolist()
        shown = ", ".join(map(str, rows[:5])) + (f" and {len(rows) - 5} more" if len(rows) > 5 else "")
        return InputError(f"{self.file}, column '{self.name}', row{'s' * (len(rows) > 1)} {shown}: {message}")

    def spellings(self, cell: str) -> set[str]:
        """A cell answers to its own text and to its value label."""
        return {key(cell), key(self.value_labels.get(cell, cell))}

    def present(self, missing: Iterable[str] = (), words: bool = True, keep: Iterable[str] = ()) -> list[str]:
        """The distinct cells that are not missing. ``words`` also counts 'unknown' or a dash as missing."""
        codes, kept = set(map(key, [*missing, *self.source.missing])), set(keep)

        def absent(cell: str) -> bool:
            if codes and codes & self.spellings(cell):
                return True
            if cell[-1:].isdigit() or key(cell) in kept:
                return False
            return bool(MISSING.fullmatch(fold(cell)) or (words and NO_ANSWER.fullmatch(fold(cell))))

        return [cell for cell in self.cells.unique() if not absent(cell)]

    def replaced(self, changes: dict[str, str]) -> Column:
        new = {key(old): value for old, value in changes.items()}
        mark = self.source.decimal or "."
        new = {old: v.replace(".", mark) if NUMBER.fullmatch(v) else v for old, v in new.items()}
        return replace(self, cells=self.cells.map(lambda cell: new.get(key(cell), cell))) if new else self

    def _convert(self, cells: list[str], read: Callable[[str], object], why: Callable[[str], str]) -> pd.Series:
        values = {cell: read(cell) for cell in cells}
        if bad := [cell for cell, value in values.items() if value is None]:
            others = f" Likewise {', '.join(repr(cell[:40]) for cell in bad[1:6])}." if bad[1:] else ""
            raise self.error(self.cells.isin(bad), why(bad[0][:80]) + others)
        return self.cells.map(values)

    def number(self, cell: str) -> float | None:
        cell, mark, group = cell.replace("\u2212", "-"), self.source.decimal or ".", self.source.thousands
        group = group if cell.isascii() and " " not in cell else " "  # a space can mean nothing else
        if group and re.fullmatch(rf"[+-]?\d{{1,3}}({re.escape(group)}\d{{3}})+({re.escape(mark)}\d*)?", fold(cell)):
            cell = fold(cell).replace(group, "")
        if self.source.decimal is None and THREE_DECIMALS.fullmatch(cell):
            return None
        if mark == ",":
            cell = cell.translate({ord(","): ".", ord("."): ","})
        return float(cell) if NUMBER.fullmatch(cell) and abs(float(cell)) < 1e100 else None

    def numbers(self, missing: Iterable[str] = ()) -> pd.Series:
        def why(cell: str) -> str:
            if NUMERAL.fullmatch(cell.replace(" ", "")):
                return f"'{cell}' is ambiguous. Set `thousands` or `decimal` in the file's settings, or correct it."
            return (
                f"'{cell}' is not a number. Correct it or, for this column, set `missing: [\"{cell}\"]` "
                f'or `replace: {{"{cell}": NUMBER}}`.'
            )

        return self._convert(self.present(missing), self.number, why).astype(float)

    def levels(self, variable: Variable) -> dict[str, list[str]]:
        """The levels of a variable that the study file does not list, in an order that no row decides."""
        found: dict[str, list[str]] = {}
        present = self.present(variable.missing, words=variable.type == "ordinal")
        for cell in self.cells[self.cells.isin(present)].value_counts().sort_index().sort_values().index[::-1]:
            found.setdefault(unprefixed(key(self.value_labels.get(cell, cell))), []).append(cell)
        count = self.cells.isin(present).sum()
        if len(found) > MAX_LEVELS or (len(found) > max(3, count / 2) and not natural_order(found)):
            raise InputError(
                f"{self.file}, column '{self.name}': {len(found)} different values in {count} rows are too many "
                f"for categories (the limit is {MAX_LEVELS}, and half the rows). Make it numeric, group the "
                "values under `levels`, or remove it."
            )
        levels = {
            self.value_labels.get(cells[0]) or (k if NUMBER.fullmatch(k) else " ".join(cells[0].split())): cells[:1]
            for k, cells in sorted(found.items())
        }
        order = natural_order(levels)
        if all(cells[0] in self.value_labels for cells in levels.values()):
            order = sorted(levels, key=lambda name: list(self.value_labels).index(levels[name][0]))
        if order is None and variable.type == "ordinal":
            raise InputError(
                f"{self.file}, column '{self.name}': the order of {', '.join(list(levels)[:8])} is not known. List "
                "them from lowest to highest under `levels`, and any that mean 'not assessed' under `missing`."
            )
        return {name: levels[name] for name in order or levels}

    def categories(self, variable: Variable) -> pd.Series:
        level_of = {unprefixed(key(name)): name for name in variable.levels}
        level_of |= {key(name): name for name in variable.levels}
        level_of |= {key(value): name for name, values in variable.levels.items() for value in values}

        def read(cell: str) -> str | None:
            tries = key(self.value_labels.get(cell, cell)), key(cell), unprefixed(key(cell))
            return next((level_of[k] for k in tries if k in level_of), None)

        def why(cell: str) -> str:
            return (
                f"'{cell}' is an unknown category; the levels are {', '.join(variable.levels)}. Correct it, or "
                "list it under this column's `levels` or `missing` in the study file."
            )

        present = self.present(variable.missing, words=variable.type == "ordinal", keep=level_of)
        dtype = pd.CategoricalDtype(list(variable.levels), ordered=variable.type == "ordinal")
        return self._convert(present, read, why).astype(object).astype(dtype)

    def read(self, variable: Variable) -> pd.Series:
        column = self.replaced(variable.replace)
        if variable.bins:
            return band(column.numbers(variable.missing), variable.bins)
        return column.numbers(variable.missing) if variable.type == "numeric" else column.categories(variable)

    def events(self, spec: Outcome | Endpoint) -> pd.Series:
        """1 for the event, 0 for its absence, and NaN where it is not known."""
        positive, negative = set(map(key, spec.positive)), set(map(key, spec.negative))
        present = self.present(spec.missing, keep=positive | negative)
        seen = {k for cell in present for k in self.spellings(cell)}
        if not positive:
            positive, negative = YES, negative or NO
        elif not positive & seen:  # the same answer in other words, such as 1 for Yes
            for side, other in (({"1", "yes"}, {"0", "no"}), ({"0", "no"}, {"1", "yes"})):
                if positive <= side and seen <= side | other:
                    positive, negative = side, other
                    break
        rest = [cell for cell in present if not self.spellings(cell) & positive]
        if rest and not negative:
            commonest = self.cells[self.cells.isin(rest)].map(key).value_counts().index[0]
            negative = {commonest} if not any(key(cell) in NO for cell in rest) or positive & NO else NO

        def read(cell: str) -> float | None:
            return 1.0 if self.spellings(cell) & positive else 0.0 if self.spellings(cell) & negative else None

        def why(cell: str) -> str:
            return (
                f"'{cell}' is neither the event nor its absence; the column holds {', '.join(sorted(seen)[:6])}. "
                "Say which values are `positive`, `negative` and `missing` in the study file."
            )

        return self._convert(present, read, why).astype(float)


def band(values: pd.Series, cuts: list[float]) -> pd.Series:
    """Ordered bands that each include their lower limit."""
    names = [f"<{cuts[0]:g}", *(f"{a:g} to <{b:g}" for a, b in zip(cuts, cuts[1:])), f"≥{cuts[-1]:g}"]  # noqa: RUF007
    return pd.cut(values, [-math.inf, *cuts, math.inf], right=False, labels=names)


def dates(columns: list[Column], missing: Iterable[str] = ()) -> list[pd.Series]:
    """Read columns as dates. One whose day and month could be swapped follows the others, or is refused."""
    readings: list[dict[str, pd.Series]] = []
    for column in columns:
        text = column.cells.where(column.cells.isin(column.present(missing)))
        given = column.source.date_format
        days = text if given else text.astype("string").str.replace(r"[ T]\d\d?:.*", "", regex=True)
        probe = days.dropna()[:50]
        formats = [given] if given else DATE_FORMATS
        formats = [f for f in formats if pd.to_datetime(probe, format=f, errors="coerce").notna().any()]
        tried = {f: pd.to_datetime(days, format=f, errors="coerce") for f in formats or DATE_FORMATS[:1]}
        failed = {f: read.isna() & text.notna() for f, read in tried.items()}
        readings.append({f: read for f, read in tried.items() if not failed[f].any()})
        if not readings[-1]:
            bad = min(failed.values(), key=pd.Series.sum)
            raise column.error(
                bad,
                f"'{text[bad].iloc[0]}' is not a date like the others. Correct it, or set `date_format` "
                '(such as "%d/%m/%Y") in the file\'s settings.',
            )
    certain = {next(iter(options)) for options in readings if len(options) == 1}
    result = []
    for column, options in zip(columns, readings):
        first, *others = [read for f, read in options.items() if f in certain] or options.values()
        if others and (differs := first.ne(others[0]) & first.notna()).any():
            raise column.error(
                differs,
                f"'{column.cells[differs].iloc[0]}' could be day first or month first. Set `date_format` to "
                '"%d/%m/%Y" or "%m/%d/%Y" in the file\'s settings.',
            )
        result.append(first)
    return result
