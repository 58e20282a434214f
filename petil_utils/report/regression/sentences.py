"""What a reader should know of how a regression was built and fitted."""

from collections.abc import Iterable

from ...analysis import Analysis
from ..words import count, fixed, listing, precise
from .fitted import Regression
from .specification import DEFAULT, EVENTS_PER_TERM, Model, early_predictors


def _information(model: Model) -> str:
    number = model.response.information(model.rows)
    return count(number, "event") if number == model.events else f"{count(number, 'patient')} without the outcome"


def _is_automatic(model: Model) -> bool:
    return model.name == DEFAULT and not (model.response.timed and model.data.study.cox)


def not_estimable(model: Model) -> str:
    """Why there is no fit, and what to do about it."""
    text = f"The {model.label} for {model.response.label} is not estimable from {_information(model)}:"
    if _is_automatic(model):
        return f"{text} it takes ten for each coefficient. To fit one anyway, declare it under 'models'."
    return f"{text} they are too few for its terms."


def without_horizons(analysis: Analysis) -> list[str]:
    """What this chapter lacks for an outcome that no candidate could be fitted to."""
    return [
        f"No horizon of {analysis.study.event_label(outcome)} can be estimated, so for it there are no baseline risks, "
        "held-out differences or penalised models."
        for outcome in analysis.plans
        if outcome not in analysis.outcomes
    ]


def agreement(agrees: dict[Model, bool], models: int) -> str:
    """How the check against lifelines and statsmodels went."""
    said = []
    if same := sum(agrees.values()):
        said.append(f"A check with lifelines or statsmodels finds the same coefficients for {count(same, 'model')}.")
    if differing := [f"the {model.label} for {model.response.label}" for model in agrees if not agrees[model]]:
        said.append(f"It does not for {listing(differing)}, so the data barely identify some term there.")
    if unchecked := models - len(agrees):
        said.append(
            f"Not checked, for separation, size or the library's failing to converge: {count(unchecked, 'model')}."
        )
    return " ".join(said)


def remarks(fit: Regression, alone: Iterable[Regression], complete: Regression | None) -> list[str]:
    """``alone`` are its unadjusted fits, and ``complete`` its fit to the complete cases."""
    model = fit.model
    said = []
    if _is_automatic(model):
        said.append(
            "The study file specifies no terms, so this model takes predictors in the file's order. It skips"
            " near-copies, and any that would make the coefficients more than 30, or more than a tenth of the"
            f" {_information(model)}. It has {len(model.variables)} of {len(early_predictors(model.data))}."
        )
    if model.response.information(model.rows) < EVENTS_PER_TERM * model.parameters:
        said.append(
            f"With {_information(model)} for {count(model.parameters, 'coefficient')}, the estimates may be unstable."
        )
    if model.starts_at_landmark:
        landmark = count(model.data.study.landmark, "year")
        said.append(f"As it includes something known only later, the model starts at the landmark of {landmark}.")
    if model.has_gaps and not complete:
        said.append(f"Its {count(model.complete_rows.sum(), 'complete case')} hold too few events to fit it again.")
    if fit.estimates.robust:
        said.append("Standard errors are robust to a patient's having several rows.")
    elif fit.estimates.groups is not None:
        said.append("Rows of one patient are treated as independent, so the intervals are too narrow.")
    return [*said, *separation(fit, alone, complete)]


def separation(fit: Regression | None, alone: Iterable[Regression], complete: Regression | None = None) -> list[str]:
    """Which of the fits behind a table have Firth's correction."""
    corrected = []
    if fit and fit.estimates.firth:
        corrected.append("the adjusted model")
    if complete and complete.estimates.firth:
        corrected.append("the complete-case model")
    separated = [each for each in alone if each.estimates.firth]
    if separated:
        labels = listing(each.model.data.label(each.coded[0].term.variable) for each in separated)
        corrected.append(f"the unadjusted model of {labels}")
    if not corrected:
        return []
    return [
        f"There is separation in {listing(corrected)}: some terms predict part of the outcome perfectly, so that an "
        "ordinary ratio would be zero or infinite. Firth's correction is used there, with intervals and P values from "
        "the profile of the penalised likelihood wherever a normal approximation would be poor."
    ]


def apparent(fit: Regression, horizons: list[float]) -> list[str]:
    """The baseline that completes the equation, and how well it ranks the patients that it was fitted to."""
    response = fit.model.response
    said = []
    if response.timed and horizons and not response.competitor and not fit.model.starts_at_landmark:
        shares = [f"{precise(fit.baseline_survival(years))} at {count(years, 'year')}" for years in horizons]
        said.append(f"With every term zero, the share free of {response.label} is {listing(shares)}.")
    measure = "Harrell's C" if response.timed else "AUC"
    said.append(
        f"The apparent {measure} is {fixed(fit.apparent_c(), 4)}. That is in the patients that the model was fitted "
        "to, and so is optimistic."
    )
    return said
