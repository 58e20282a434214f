"""Where a run departs from the PETIL paper. A row is written only if this study's settings and data call for it."""

import pandas as pd

from ...analysis import Analysis
from ...models.collinearity import CollinearityFilter
from ...models.svm import SVMGridSearch
from ...protocol import Protocol
from ...stats.association import is_nominal
from ..departures import Departure, as_table
from ..words import count, listing
from .collinearity import estimators, weaker_members

CAPTION = (
    "Where this run departs from the PETIL paper. 'The text' is the paper, and 'the code' is the program that its"
    " authors shared; the two do not always agree."
)


def table(analysis: Analysis) -> pd.DataFrame:
    """The departures of the pipeline that was fitted to the training set, in the order of its steps."""
    pipeline, train = analysis.fitted()
    search = pipeline["svm"].estimator_
    found = [
        *_gaps(analysis),
        *_collinearity(analysis, pipeline["collinearity"]),
        *_selection(analysis.protocol),
        _scaling(analysis.protocol),
        *_search(analysis.protocol, search, len(train.y)),
        *_threshold(analysis.protocol),
    ]
    return as_table(found)


def _gaps(analysis: Analysis) -> list[Departure]:
    data = analysis.data
    found = []
    if analysis.sample.X.isna().any(axis=None):
        here = "One imputer learns from the training set, without the outcome, and fills both sets."
        if analysis.protocol.imputer == "midas":
            here += " It is this software's own version of MIDAS."
        paper = "The training and test sets are each imputed alone. The code shows the imputer the outcome."
        found.append(Departure("Imputation", paper, here))

    external = [cohort.values[data.predictors] for cohort in data.external.values()]
    has_gaps = any(X.isna().any(axis=None) for X in external)
    lacks_a_category = any(X.select_dtypes("category").isna().any(axis=None) for X in external)
    step = "External cohorts"
    paper = "Missing values are set to zero."
    if analysis.protocol.external_missing == "impute" and has_gaps:
        found.append(Departure(step, paper, "They are imputed."))
    elif lacks_a_category:
        here = "A missing number is set to zero, but a missing category to its first level."
        found.append(Departure(step, paper, here))
    return found


def _collinearity(analysis: Analysis, fitted: CollinearityFilter) -> list[Departure]:
    _, train = analysis.fitted(before="collinearity")
    found = []
    if is_nominal(train.X).any():
        here = "Unordered categories become indicators, and their correlations have no sign."
        found.append(Departure("Categories", "The code uses each category's code as a number.", here))

    paper = "The text gives the formula that counts categories. The code estimates it from nearest neighbours."
    found.append(Departure("Mutual information", paper, estimators(train.X)))

    weaker = weaker_members(fitted)
    if set(weaker) != set(fitted.dropped_):
        names = listing(map(analysis.label, weaker))
        paper = f"The member with less information goes. On this run's estimates, that rule would drop {names}."
        here = (
            "A close call goes against the member in more pairs, and a pair that has lost either member is settled."
            f" That drops {listing(map(analysis.label, fitted.dropped_))}."
        )
        found.append(Departure("Collinear pairs", paper, here))
    return found


def _selection(protocol: Protocol) -> list[Departure]:
    classifier = Departure(
        "Classifier",
        "The SVM is chosen for its learning curve.",
        "The SVM is fixed in advance. The curves are drawn with this software's own forest and SVM, and choose"
        " nothing.",
    )
    forest = "This software's own forest is used."
    if protocol.forest == "sklearn":
        forest = "The single split uses scikit-learn's. Refits in cross-validation use this software's own, faster one."
    stop = Departure(
        "Stopping rule",
        "The text finds a stopping point in each fold, states no least gain, and draws a 95% interval. The code"
        " stops once, on the mean curve, at a gain under 0.01.",
        f"One stop on the mean curve, as in the code, at a gain under {protocol.min_gain:g}. The band is a standard"
        " deviation, since folds overlap.",
    )
    return [classifier, Departure("Forest", "The code uses scikit-learn's.", forest), stop]


def _scaling(protocol: Protocol) -> Departure:
    paper = (
        "The text divides by the largest absolute value, in each cohort separately. The code standardises by the"
        " training set."
    )
    if protocol.scaler == "standard":
        return Departure("Scaling", paper, "As in the code.")
    return Departure("Scaling", paper, "As in the text, but every cohort is divided by the training set's values.")


def _search(protocol: Protocol, search: SVMGridSearch, patients: int) -> list[Departure]:
    size = f"{len(search.Cs_)} values of C and {len(search.gammas_)} of gamma"
    if protocol.grid == "log":
        grid = f"A log grid of {size}, in stratified folds."
    elif isinstance(search.cv, int):
        grid = f"The code's grid of {size}, but in stratified folds that keep a patient's rows together."
    else:
        grid = f"As in the code: {size}."
    if patients > search.max_rows:
        grid += f" The SVM learns from a sample of about {search.max_rows:,} training patients."

    followed = "the code"
    if protocol.choice == "gap":
        followed = "the text"
    return [
        Departure("Grid", "The code takes steps of 0.01, in folds that ignore the outcome.", grid),
        Departure(
            "Choice of C and gamma",
            "The text takes the smallest gap between training and held-out accuracy. The code takes the best"
            " held-out accuracy.",
            f"As in {followed}, except that a model that gives everyone one class is a last resort.",
        ),
        Departure(
            "Folds of the search",
            "From 2 to 10 are tried, and the number with the highest MCC is kept: 5.",
            f"{count(search.n_splits_, 'fold')}, fixed in advance.",
        ),
    ]


def _threshold(protocol: Protocol) -> list[Departure]:
    margins = "the training patients' own margins"
    if protocol.threshold_on == "out_of_fold":
        margins = "held-out margins"
    return [
        Departure(
            "Risk",
            "scikit-learn's Platt scaling, which the code leaves unseeded. It can reverse the ranking.",
            f"A sigmoid that must rise, fitted to {margins}.",
        ),
        Departure(
            "Threshold",
            "Risks between 0.01 and 0.99 are tried on the training patients' own predictions.",
            f"There is no grid of risks: a cut is tried midway between each neighbouring pair of {margins}.",
        ),
    ]
