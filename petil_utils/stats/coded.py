"""A table as one matrix of numbers, which is how estimators see it. pandas is too slow for thousands of refits."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class CodedTable:
    """Like R's ``data.matrix``, with the names and types of the columns kept beside it."""

    values: np.ndarray  # each category as its position among the levels, and missing cells as NaN
    columns: pd.Index
    dtypes: list[Any]

    @staticmethod
    def of(X: pd.DataFrame | CodedTable) -> CodedTable:
        if isinstance(X, CodedTable):
            return X
        values = np.empty(X.shape, order="F")
        for j, (_, column) in enumerate(X.items()):
            cells = column.array
            if isinstance(cells, pd.Categorical):
                values[:, j] = np.where(cells.codes < 0, np.nan, cells.codes)
            else:
                values[:, j] = column.to_numpy(float, na_value=np.nan)
        return CodedTable(values, X.columns, X.dtypes.tolist())

    @staticmethod
    def of_numbers(values: np.ndarray, columns: pd.Index | None = None) -> CodedTable:
        """A matrix whose columns are all taken as numbers."""
        if columns is None:
            columns = pd.RangeIndex(values.shape[1])
        return CodedTable(values, columns, [np.dtype(float)] * len(columns))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    def __len__(self) -> int:
        return len(self.values)

    def __iter__(self) -> Iterator[Any]:
        """The names of the columns, as for a data frame."""
        return iter(self.columns.tolist())

    def __contains__(self, name: Any) -> bool:
        return name in self.columns

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return np.array(self.values, dtype)

    def take(self, positions: Any, axis: int = 0) -> CodedTable:
        """Some rows or, along axis 1, some columns, as ``DataFrame.take`` gives them."""
        if axis == 0:
            return CodedTable(self.values[positions], self.columns, self.dtypes)
        return CodedTable(self.values[:, positions], self.columns[positions], [self.dtypes[j] for j in positions])


Table = pd.DataFrame | CodedTable
