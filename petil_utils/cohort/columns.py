"""One column of text: which cells are missing, and what numbers the rest hold."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from ..errors import InputError
from ..schema import Source
from .cells import DASH, MISSING, NO_ANSWER, NUMBER, NUMERAL, SHEET_ERROR
from .numbers import Marks, find_marks, parse_numbers
from .spellings import fold, match


@dataclass
class Column:
    name: str
    file: str
    position: int
    cells: pd.Series
    rows: pd.Series  # of its own file, which after a join is not the index
    source: Source
    usual_decimal: str | None
    label: str | None
    value_labels: dict[str, str]

    def at(self, rows: pd.Index) -> Column:
        """The column on these rows, blank at any that it lacks."""
        if rows is self.cells.index:
            return self
        return replace(self, cells=self.cells.reindex(rows, fill_value=""), rows=self.rows.reindex(rows, fill_value=0))

    def where(self, bad: pd.Series) -> str:
        """The file, the column and the first few of some rows, to begin a message with."""
        rows = self.rows[bad].tolist()
        shown = ", ".join(map(str, rows[:5]))
        if len(rows) > 5:
            shown += f" and {len(rows) - 5} more"
        noun = "rows" if len(rows) > 1 else "row"
        return f"{self.file}, column '{self.name}', {noun} {shown}"

    def error(self, bad: pd.Series, message: str) -> InputError:
        return InputError(f"{self.where(bad)}: {message}")

    def refuse(self, cells: list[str], why: str) -> InputError:
        """An error at these cells. ``why`` is about the first."""
        if cells[1:]:
            why += f" Likewise {', '.join(map(self.quoted, cells[1:6]))}."
        return self.error(self.cells.isin(cells), why)

    def quoted(self, cell: str) -> str:
        """A cell for a message, with its value label."""
        if self.named(cell) == cell:
            return f"'{cell[:60]}'"
        return f"'{cell[:60]}' ({self.named(cell)})"

    def named(self, cell: str) -> str:
        return self.value_labels.get(cell) or cell

    @cached_property
    def _factor(self) -> tuple[np.ndarray, pd.Index]:
        """As in R's ``factor``: each cell's position among the distinct cells, and those cells."""
        return pd.factorize(self.cells, use_na_sentinel=False)

    @cached_property
    def distinct(self) -> list[str]:
        _, cells = self._factor
        return cells.to_numpy().tolist()

    def by_row(self, of_distinct: np.ndarray | pd.Categorical) -> pd.Series:
        """From a value for each distinct cell to a value for each row."""
        positions, _ = self._factor
        return pd.Series(of_distinct[positions], self.cells.index)

    def meanings[Meaning](self, declared: Mapping[str, Meaning], cells: list[str] | None = None) -> dict[str, Meaning]:
        """The meaning of each cell that spells a declared value, by its own text or by its value label."""
        cells = self.distinct if cells is None else cells
        by_text = match(declared, cells)
        labels = match(declared, [self.named(cell) for cell in cells if cell in self.value_labels])
        by_label = {cell: labels[self.named(cell)] for cell in cells if self.named(cell) in labels}
        if len(by_label) > len(by_text):  # the study speaks of labels, which may themselves be numbers
            return by_text | by_label
        return by_label | by_text

    def among(self, values: Iterable[str], cells: list[str] | None = None) -> set[str]:
        """The distinct cells that spell any of these values."""
        return set(self.meanings(dict.fromkeys(values, True), cells))

    def present(self, missing: Iterable[str] = (), words: bool = True, keep: Iterable[str] = ()) -> list[str]:
        """The distinct cells that are not missing.

        ``words`` also counts 'unknown' or a dash as missing. Cells in ``keep`` have been given a meaning by the
        study, which only their exact spelling in ``missing`` overrules.
        """
        kept = set(keep)
        missing = list(missing)
        declared = self.among([*missing, *self.source.missing]) - (kept - set(missing))
        patterns = [MISSING]
        if words:
            patterns.append(NO_ANSWER)
        if words and not {"+", "++", "+++"} & set(self._wordy):  # beside a plus, it is a minus
            patterns.append(DASH)

        def is_blank(cell: str) -> bool:
            return cell not in kept and any(pattern.fullmatch(fold(self.named(cell))) for pattern in patterns)

        blank = {cell for cell in self._wordy if is_blank(cell)}
        return [cell for cell in self.distinct if cell not in declared and cell not in blank]

    @cached_property
    def _wordy(self) -> list[str]:
        """The cells that could be words for 'missing', as nothing that ends in a digit is."""
        return [cell for cell in self.distinct if cell in self.value_labels or not cell[-1:].isdigit()]

    def refuse_sheet_errors(self, cells: list[str]) -> None:
        if errors := [cell for cell in cells if SHEET_ERROR.fullmatch(cell)]:
            advice = f'Correct the formula or, for this column, set `missing: ["{errors[0]}"]`.'
            raise self.refuse(errors, f"'{errors[0]}' is a spreadsheet's error, not a value. {advice}")

    def replaced(self, changes: dict[str, str]) -> Column:
        """The column with some values changed. A new number is written with a point, whatever the file's mark."""
        if not changes:
            return self
        new = self.meanings(changes)
        if self.marks.decimal == ",":
            new = {cell: text.replace(".", ",") if NUMBER.fullmatch(text) else text for cell, text in new.items()}
        return replace(self, cells=self.cells.map(new).fillna(self.cells))

    @cached_property
    def marks(self) -> Marks:
        return find_marks(self.distinct, Marks(self.source.decimal, self.source.thousands), self.usual_decimal)

    @cached_property
    def parsed(self) -> pd.Series:
        """Each cell as a number, or NaN where it is not one."""
        return self.by_row(parse_numbers(self.distinct, self.marks))

    def numbers(self, missing: Iterable[str] = ()) -> pd.Series:
        """The column as numbers. Text that is neither a number nor missing is an error."""
        missing = [*missing, *self.source.missing]
        codes = [float(code) for code in missing if NUMBER.fullmatch(code)]
        codes += parse_numbers(missing, self.marks).tolist()
        codes += [float(np.float32(code)) for code in codes if abs(code) < 1e6]  # as a statistics package stored it

        doubtful = self.parsed.isna() | self.cells.isin(list(self.value_labels))
        rest = replace(self, cells=self.cells[doubtful])
        present = rest.present(missing)
        self.refuse_sheet_errors(present)
        unread = self.cells[self.parsed.isna() & self.cells.isin(present)].unique().tolist()
        if unread:
            raise self.refuse(unread, _why_not_a_number(unread[0][:60]))
        return self.parsed.mask(self.parsed.isin(codes) | (doubtful & ~self.cells.isin(present)))


def _why_not_a_number(cell: str) -> str:
    if NUMERAL.fullmatch(cell.replace(" ", "")):
        return f"'{cell}' is ambiguous. Set `thousands` or `decimal` in the file's settings, or correct it."
    return (
        f"'{cell}' is not a number. Correct it or, for this column, set `missing: [\"{cell}\"]` "
        f'or `replace: {{"{cell}": NUMBER}}`.'
    )


def band_names(cuts: list[float]) -> list[str]:
    between = [f"{low:g} to <{high:g}" for low, high in pairwise(cuts)]
    return [f"<{cuts[0]:g}", *between, f"≥{cuts[-1]:g}"]


def band(values: pd.Series, cuts: list[float], names: list[str] | None = None) -> pd.Series:
    """Ordered bands that each include their lower limit."""
    return pd.cut(values, [-math.inf, *cuts, math.inf], right=False, labels=names or band_names(cuts))
