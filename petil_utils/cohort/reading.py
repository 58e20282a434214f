"""One table's variables, outcomes and ids, before any row is left out."""

import pandas as pd

from ..errors import Problems
from ..schema import Variable
from ..study import Study
from .codebook import read_values
from .data import Reading
from .joins import ids_of
from .outcomes import Statuses, read_outcomes
from .tables import Table


def read_rows(
    table: Table, study: Study, variables: dict[str, Variable], statuses: Statuses, problems: Problems
) -> Reading:
    outcomes = read_outcomes(table, study, statuses, problems)
    values = read_values(table, variables, problems)
    private = pd.DataFrame({"row": table.index, "id": ""}, table.index)
    if study.id and study.id in table:
        private["id"] = ids_of(table[study.id])
    return Reading(table, values, outcomes, private)
