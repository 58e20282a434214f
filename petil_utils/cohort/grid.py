"""A file's cells as text, held compactly whatever its format."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.extensions import ExtensionArray

from ..errors import InputError

MAX_ROWS, MAX_COLUMNS = 500_000, 5_000
SPARE_ROWS = 100  # for titles and legends
BATCH_CELLS = 20_000  # held as Python's strings at one time, which so few keep in the processor's cache
BATCHES_IN_BLOCK = 50
NumberedRows = Iterable[tuple[int, list[str]]]


@dataclass
class Grid:
    """The rows that hold anything. They are addressed by position; ``numbers`` are those that the user sees."""

    numbers: np.ndarray
    blocks: list[pa.ListArray]  # Python's own strings would take ten times the memory
    separator: str | None = None  # of a text file
    self_describing: bool = False  # the first row is certainly the header, and all others are data
    labels: dict[str, str] = field(default_factory=dict)
    value_labels: dict[str, dict[str, str]] = field(default_factory=dict)

    @cached_property
    def widths(self) -> np.ndarray:
        return np.concatenate([block.value_lengths().to_numpy() for block in self.blocks])

    def rows(self, positions: Iterable[int]) -> dict[int, list[str]]:
        """Some rows, under their numbers."""
        everything = pa.chunked_array(self.blocks)
        return {int(self.numbers[position]): everything[position].as_py() for position in positions}

    def column(self, j: int) -> ExtensionArray:
        """One cell of every row, blank where the row is too short."""
        parts = []
        for block in self.blocks:
            starts = block.offsets.to_numpy()
            too_short = np.diff(starts) <= j
            parts.append(block.values.take(pa.array(starts[:-1] + j, mask=too_short)))
        return pa.chunked_array(parts).fill_null("").to_pandas().array


def check_size(file: str, rows: int, columns: int) -> None:
    if rows > MAX_ROWS + SPARE_ROWS:
        raise InputError(f"{file} is over the limit of {MAX_ROWS:,} rows. Split it.")
    if columns > MAX_COLUMNS:
        raise InputError(f"{file} is over the limit of {MAX_COLUMNS:,} columns. Keep those you need.")


def gather(rows: NumberedRows, file: str) -> Grid:
    """A grid of the rows that are not blank, with the spaces around each cell removed."""
    numbers: list[int] = []

    def batches() -> Iterator[pa.ListArray]:
        batch: list[list[str]] = []
        cells = 0
        for number, row in rows:
            if not any(map(str.strip, row)):
                continue
            numbers.append(number)
            check_size(file, len(numbers), len(row))
            batch.append(row)
            cells += len(row)
            if cells > BATCH_CELLS:
                yield _packed(batch)
                batch = []
                cells = 0
        yield _packed(batch)

    remaining = batches()
    blocks = []
    while some := list(islice(remaining, BATCHES_IN_BLOCK)):
        blocks.append(pa.concat_arrays(some))
    return Grid(np.array(numbers, int), blocks)


def _packed(rows: list[list[str]]) -> pa.ListArray:
    block = pa.array(rows, pa.list_(pa.string()))
    return pa.ListArray.from_arrays(block.offsets, pc.utf8_trim_whitespace(block.values))
