"""Reading an external cohort, which may name and code things in its own way and have only some outcomes."""

from typing import NamedTuple

from ..errors import InputError, Problems
from ..schema import Coding, Recording, Variable
from ..study import Study
from .categories import find_levels
from .codebook import read_variable, refuse_shared_codes
from .columns import band_names
from .data import Reading
from .joins import read_source
from .outcomes import OR_DEATH, Statuses, codings, settle_outcomes
from .reading import read_rows
from .tables import Table


class ExternalReading(NamedTuple):
    reading: Reading
    study: Study  # as this cohort records it
    variables: dict[str, Variable]
    cautions: list[str]


def read_external(
    name: str,
    study: Study,
    variables: dict[str, Variable],
    statuses: Statuses,
    hashes: dict[str, str],
    alone: bool = False,
) -> ExternalReading:
    """It needs the predictors. Any outcome, and any column that is only described, may be absent.

    A cohort that is ``alone`` with a saved model follows `where`, and loses a described column that cannot be read.
    """
    source = study.validation[name]
    origin = "--set" if alone else f"{study.path.name}: validation.{name}"
    recoded = {each: recoded_as(each, variables[each], how, origin) for each, how in source.variables.items()}
    theirs = study.as_recorded_in(name)
    theirs.predictors = {each: recoded.get(each, entry) for each, entry in study.predictors.items()}
    theirs.describe = {each: recoded.get(each, entry) for each, entry in study.describe.items()}
    table = read_source(source, theirs, hashes)
    for column, allowed in study.where.items() if alone else ():
        table = table.where(column, allowed)
    present = {
        each: entry
        for each, entry in (variables | recoded).items()
        if each in study.predictors or each in recoded or entry.column in table
    }

    for each, entry in present.items():
        if entry.type != "numeric" and not entry.levels and not entry.bins:  # a saved model leaves some open
            levels = find_levels(table[entry.column or each].replaced(entry.replace), entry)
            present[each] = entry.model_copy(update={"levels": levels})

    unreadable = []
    if alone:
        unreadable = [each for each in present if each not in study.predictors and not _can_read(table, present[each])]
        present = {each: entry for each, entry in present.items() if each not in unreadable}

    problems = Problems()
    if source.id:
        with problems.noted():
            table.require(source.id)
    reading = read_rows(table, theirs, present, _statuses(table, study, theirs, statuses, problems), problems)
    if any("has no column" in problem for problem in problems):
        problems.append(f"If '{name}' has its own names for columns, give them under its `variables` or its outcomes.")
    problems.stop_if_any()
    cautions = [f"{variables[each].label} is not recorded as the model has it, and is left out." for each in unreadable]
    return ExternalReading(reading, theirs, present, cautions + _cautions(reading, study, theirs))


def _can_read(table: Table, variable: Variable) -> bool:
    try:
        read_variable(table[variable.column or ""], variable)
    except InputError:
        return False
    return True


def recoded_as(name: str, ours: Variable, how: Recording, origin: str) -> Variable:
    """A variable with the development cohort's levels, as another table records them."""
    changes = how.model_dump(exclude_unset=True)
    levels = list(ours.levels) or (band_names(ours.bins) if ours.bins else [])
    if how.bins and len(how.bins) + 1 != len(levels):
        raise InputError(f"{origin}: '{name}' has {len(levels)} levels, and `bins` must have one cut fewer.")
    if unknown := set(how.levels) - set(levels):
        raise InputError(f"{origin}: '{name}' has no level '{min(unknown)}'; its levels are {', '.join(levels)}.")
    if how.bins or how.levels:
        changes["bins"] = how.bins
        changes["levels"] = {level: how.levels.get(level, []) for level in levels}
    theirs = ours.model_copy(update=changes)
    refuse_shared_codes(name, theirs, origin)
    return theirs


def _statuses(table: Table, study: Study, theirs: Study, ours: Statuses, problems: Problems) -> Statuses:
    """The development cohort's meanings hold, unless this cohort declares its own."""
    declared = codings(study)
    wanted = {
        name: coding
        for name, coding in codings(theirs).items()
        if name != OR_DEATH and (coding.status_column in table or coding != declared[name])
    }
    if "recurrence" in wanted and theirs.composite_death:
        if theirs.composite_death.event not in table:
            problems.append(
                f"{table.name} has no column '{theirs.composite_death.event}', for the deaths in `or_death`. If its "
                "own event already counts them, set `or_death: false` under this cohort's `recurrence`."
            )
            del wanted["recurrence"]
        else:
            wanted[OR_DEATH] = theirs.composite_death
    own = {
        name: coding
        for name, coding in wanted.items()
        if name not in ours or _meanings(coding) != _meanings(declared.get(name))
    }
    return {name: ours[name] for name in wanted if name in ours} | settle_outcomes(table, own, problems)


def _meanings(coding: Coding | None) -> list[list[str]] | None:
    if coding is None:
        return None
    return [coding.positive, coding.negative, coding.competing_values]


def _cautions(reading: Reading, study: Study, theirs: Study) -> list[str]:
    outcomes = reading.outcomes.values
    death_competes = study.survival and study.recurrence and not study.composite_death
    if not death_competes or "recurrence" not in outcomes or "death" in outcomes:
        return []
    if theirs.endpoints["recurrence"].competing:
        return []
    label = study.event_label("recurrence")
    return [f"Deaths are not recorded, so they count as censoring, which overstates the observed risk of {label}."]
