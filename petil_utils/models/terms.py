"""The terms that a regression is specified by, and their coding as columns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from ..stats.coded import CodedTable, Table
from ..stats.penalties import FREE
from ..stats.splines import USUAL_KNOTS, default_knots
from .basis import Basis, Block, spreads
from .layers import Layer
from .term_layers import Levels, Logarithm, Number, Product, Spline


@dataclass(frozen=True)
class Term:
    """One term of a regression, as it is written on the right of an R formula.

    Attributes
    ----------
    variable : str
        A column's name.
    form : {'plain', 'linear', 'log', 'spline', 'interaction'}
        'plain' is a number as it is, or each level of a category against the ``reference``. 'linear' also takes an
        ordered category, by the number of its level.
    other : str
        An interaction's second variable. Both must have terms of their own, before this one.
    knots : int or tuple
        How many knots a spline has, or where.
    floor, cap : float
        Values beyond these are held at them.
    plus : float
        What is added before a logarithm is taken.
    logged : bool
        Whether a spline is in the logarithm. Any knots that are given are still on the scale of the data.
    per, between
        The step, or the two values, that a table gives the ratio for. They do not change the fit.
    """

    variable: str
    form: Literal["plain", "linear", "log", "spline", "interaction"] = "plain"
    other: str = ""
    knots: int | tuple[float, ...] = USUAL_KNOTS
    floor: float = -np.inf
    cap: float = np.inf
    plus: float = 0.0
    logged: bool = False
    reference: str | None = None
    penalised: bool = True
    per: float | None = None
    between: tuple[float, ...] = ()

    @property
    def variables(self) -> tuple[str, ...]:
        if self.form == "interaction":
            return self.variable, self.other
        return (self.variable,)

    @property
    def is_logged(self) -> bool:
        return self.form == "log" or self.logged

    def text(self, label: Callable[[str], str] = str) -> str:
        """In words, given what to call each variable."""
        text = " × ".join(map(label, self.variables))
        if self.is_logged:
            text = f"log({text} + {self.plus:g})" if self.plus else f"log({text})"
        return f"a spline in {text}" if self.form == "spline" else text

    def in_full(self, label: Callable[[str], str] = str) -> str:
        """As ``text``, with any knots and caps."""
        details = []
        if self.form == "spline" and isinstance(self.knots, int):
            details.append(f"up to {self.knots} knots at its quantiles")
        elif self.form == "spline" and isinstance(self.knots, tuple):
            details.append("knots at " + ", ".join(f"{knot:g}" for knot in self.knots))
        if np.isfinite(self.floor):
            details.append(f"raised to at least {self.floor:g}")
        if np.isfinite(self.cap):
            details.append(f"capped at {self.cap:g}")
        return f"{self.text(label)} [{'; '.join(details)}]" if details else self.text(label)


def variables_of(terms: Sequence[Term]) -> list[str]:
    """Every variable that some terms use, once, in order."""
    return list(dict.fromkeys(name for term in terms for name in term.variables))


class Coded(NamedTuple):
    """A term with its knots or levels settled."""

    term: Term
    layer: Layer
    names: list[str]  # of its columns, much as rms has them: age, age', size=Large, age * size=Large
    widths: tuple[int, ...] = ()  # of an interaction's two terms

    @property
    def shape(self) -> tuple[int, ...]:
        """Its columns as a table, with a dimension for each of its variables."""
        return self.widths or (len(self.names),)


def code_terms(terms: Sequence[Term], X: Table, every_level: bool = False) -> list[Coded]:
    """Learn the knots and the levels from the values in ``X``, which may have gaps.

    A level that nobody has gets no column, unless ``every_level`` is true.
    """
    main: dict[str, Coded] = {}
    coded = []
    for term in terms:
        if term.form == "interaction":
            coded.append(_interaction(term, main[term.variable], main[term.other]))
            continue
        source = X.columns.get_loc(term.variable)
        column = CodedTable.of(X.take([source], axis=1))
        known = column.values[~np.isnan(column.values)]
        (dtype,) = column.dtypes
        if isinstance(dtype, pd.CategoricalDtype) and term.form == "plain":
            main[term.variable] = _category(term, known, list(dtype.categories), source, every_level)
        else:
            main[term.variable] = _number(term, known, source)
        coded.append(main[term.variable])
    return coded


def _interaction(term: Term, first: Coded, second: Coded) -> Coded:
    names = [" * ".join(pair) for pair in product(first.names, second.names)]
    return Coded(term, Product(first.layer, second.layer), names, (*first.shape, *second.shape))


def _category(term: Term, x: np.ndarray, levels: list[str], source: int, every_level: bool) -> Coded:
    kept = list(range(len(levels)))
    if not every_level:
        kept = np.unique(x).astype(int).tolist()
    reference = next((code for code in kept if levels[code] == term.reference), min(kept, default=0))
    others = [code for code in kept if code != reference]
    names = [f"{term.variable}={levels[code]}" for code in others]
    return Coded(term, Levels(source, np.array(others, float)), names)


def _number(term: Term, x: np.ndarray, source: int) -> Coded:
    number = Number(source, term.floor, term.cap)
    x = np.clip(x, term.floor, term.cap)
    line: Number | Logarithm = number
    name = term.variable
    knots = np.array(term.knots)
    if term.is_logged:
        least = np.min(x + term.plus, where=x + term.plus > 0, initial=np.finfo(float).max)
        line = Logarithm(number, term.plus, float(f"{min(least, 1e300):.1g}"))  # rounded, so that it is no patient's
        name = replace(term, form="log").text()
        x = np.log(np.maximum(x + term.plus, least))
        if knots.ndim:
            knots = np.log(knots + term.plus)
    if term.form == "spline":
        if isinstance(term.knots, int):
            knots = default_knots(x, term.knots)
        if len(knots) >= 3:  # a training fold may have too few distinct values, and then gets a line
            return Coded(term, Spline(line, knots), [name + "'" * primes for primes in range(len(knots) - 1)])
    return Coded(term, line, [name])


def column_names(coded: Sequence[Coded]) -> list[str]:
    return [name for each in coded for name in each.names]


def scaled_basis(coded: Sequence[Coded], values: np.ndarray, penalised: bool = False) -> Basis:
    """Coded terms, each column scaled by its spread in some complete rows."""
    return Basis([scaled_block(each.layer, values, penalised and each.term.penalised) for each in coded], values)


def scaled_block(layer: Layer, values: np.ndarray, penalised: bool) -> Block:
    scale = spreads(layer(values))
    kind = 0 if penalised else FREE
    return Block(layer, np.diag(1 / scale), [kind] * len(scale))
