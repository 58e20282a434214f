"""Reading a column as categories: finding its levels, and putting each cell in one."""

from collections import defaultdict

import pandas as pd

from ..errors import InputError
from ..schema import MAX_LEVELS, Variable
from .cells import natural_order
from .columns import Column
from .spellings import keys, plain_number


def find_levels(column: Column, variable: Variable) -> dict[str, list[str]]:
    """The levels of a variable that the study file does not list, in an order that no row decides."""
    present = column.present(variable.missing, words=variable.type == "ordinal")
    column.refuse_sheet_errors(present)
    counts = column.cells[column.cells.isin(present)].value_counts()
    commonest_first = sorted(present, key=lambda cell: (counts[cell], cell), reverse=True)
    spelling = keys(map(column.named, present))
    groups = defaultdict(list)
    for cell in commonest_first:
        groups[spelling[column.named(cell)]].append(cell)

    scattered = len(groups) > max(3, counts.sum() / 2) and not natural_order(groups)
    if len(groups) > MAX_LEVELS or scattered:
        raise InputError(
            f"{column.file}, column '{column.name}': {len(groups)} different values in {counts.sum()} rows are too "
            f"many for categories (the limit is {MAX_LEVELS}, and half the rows). Make it numeric, group the "
            "values under `levels`, or remove it."
        )
    alphabetical = sorted(groups, key=lambda text: (text.casefold(), text))
    levels = {plain_number(column.named(groups[text][0])): sorted(groups[text]) for text in alphabetical}

    order = natural_order(levels)
    if all(cell in column.value_labels for cell in present):
        codes = list(column.value_labels)
        order = sorted(levels, key=lambda name: min(map(codes.index, levels[name])))
    if order is None and variable.type == "ordinal":
        raise InputError(
            f"{column.file}, column '{column.name}': the order of {', '.join(list(levels)[:8])} is not known. List "
            "them from lowest to highest under `levels`, and any that mean 'not assessed' under `missing`."
        )
    return {name: levels[name] for name in order or levels}


def read_categories(column: Column, variable: Variable) -> pd.Series:
    """Each cell's level. A value that belongs to none, and is not missing, is an error."""
    level_of = {code: name for name, codes in variable.levels.items() for code in codes}
    names_are_clear = all(level_of.get(name, name) == name for name in variable.levels)
    if names_are_clear:  # so a file may give a level's name in place of its code
        level_of |= {name: name for name in variable.levels}
    found = column.meanings(level_of)
    present = column.present(variable.missing, words=variable.type == "ordinal", keep=found)

    if unknown := [cell for cell in present if cell not in found]:
        raise column.refuse(
            unknown,
            f"{column.quoted(unknown[0])} is an unknown category; the levels are {', '.join(variable.levels)}. "
            "Correct it, or list it under this column's `levels` or `missing` in the study file.",
        )
    dtype = pd.CategoricalDtype(list(variable.levels), ordered=variable.type == "ordinal")
    levels = pd.Series({cell: found[cell] for cell in present}, dtype=object).reindex(column.distinct)
    return column.by_row(pd.Categorical(levels, dtype=dtype))
