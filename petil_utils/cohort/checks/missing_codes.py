"""Codes for 'not recorded', such as 999 or -9, that pose as numbers."""

import pandas as pd

from ...errors import Problems
from ...parsing import as_yaml
from ...schema import Variable
from ...study import Study
from ..codes import suspect_codes
from ..columns import Column
from ..data import Reading


def check_missing_codes(reading: Reading, study: Study, variables: dict[str, Variable]) -> list[str]:
    problems = Problems()

    def examine(name: str, column: Column, numbers: pd.Series, declared_under: str) -> None:
        real = study.confirmed.real_values.get(name, [])
        found = [code for code in suspect_codes(numbers) if code not in real]
        if found:
            codes = ", ".join(f"{code:.10g}" for code in found)
            problems.append(
                f"{column.where(numbers.isin(found))}: {codes} looks like a code for a missing value, not a "
                f"measurement. If it is, set `missing: [{codes}]` for {declared_under}. If it is real, set "
                f"`confirmed: {{real_values: {{{as_yaml(name)}: [{codes}]}}}}`."
            )

    for name, values in reading.values.items():
        declared = study.variables[str(name)]
        if declared.type == "nominal" or declared.levels:  # the study has said what each value is
            continue
        if declared.type == "numeric" and not suspect_codes(values):
            continue
        column = reading.table[variables[str(name)].column or ""].replaced(declared.replace)
        examine(str(name), column, column.parsed.where(values.notna()), "this variable")
    for name, endpoint in study.endpoints.items():
        for time in endpoint.time if name in reading.outcomes.values else []:
            column = reading.table[time]
            examine(time, column, column.parsed.where(reading.outcomes.values[name].notna()), "this outcome")
    problems.stop_if_any()
    return []
