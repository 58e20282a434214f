"""Describing a cohort: its flow, Table 1, its gaps and its doubtful values."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..cohort.data import Data
from ..disclosure import WITHHELD, rule
from ..stats.association import is_nominal
from . import histograms, plots
from .names import headcount
from .show import panels
from .words import capital, count, fixed, listing, share, some_of, tally

MOST_PREDICTORS = 20  # in one figure
MOST_PATTERNS = 12


def shown_flow(flow: list[tuple[str, int]]) -> dict[str, int | None]:
    """Each step with its rows, or None where those are withheld. An exclusion is negative."""
    steps = [step for step, _ in flow]
    shown: dict[str, int | None] = dict(flow)
    for part in (flow[: steps.index("Analysed")], flow[steps.index("Analysed") :]):
        exclusions = pd.Series({step: -rows for step, rows in part if rows < 0 and step != "Not patients"}, dtype=int)
        shown |= dict.fromkeys(rule().closed(exclusions.to_frame()))
        if part[0][0] != "Analysed" and rule().any_small(exclusions.sum()):
            shown[steps[0]] = None
    for step, rows in flow[steps.index("Analysed") :]:
        if rows > 0:
            shown[step] = rule().number(rows)
    return shown


def flow_table(flow: list[tuple[str, int]]) -> pd.DataFrame:
    """Each step from the file to the analysis, with its number of rows."""
    rows = [(step, WITHHELD if n is None else f"{n:,}") for step, n in shown_flow(flow).items()]
    return pd.DataFrame(rows, columns=["Step", "Rows"])


def cut_follow_up(data: Data) -> list[str]:
    """A sentence for each outcome whose follow-up the study ends early."""
    return [
        f"Follow-up for {data.label(outcome)} was cut at {count(endpoint.censor_at, 'year')}, and nothing later counts."
        for outcome, endpoint in data.study.endpoints.items()
        if endpoint.censor_at
    ]


def cohort_sentences(data: Data, events: dict[str, pd.Series]) -> list[str]:
    """How many patients had each outcome, whether any is there twice, and which predictors are not modelled."""
    records = []
    for name, had in events.items():
        record = f"{data.label(name)} in {share(had.sum(), len(had))}"
        if len(had) < len(data.cohort):
            record += f" of the {tally(len(had))} for whom it is known"
        records.append(record)
    sentences = [
        f"Of the {headcount(data.cohort)} analysed, the record shows {listing(records)}.",
        *cut_follow_up(data),
    ]
    if data.cohort.groups is not None:
        sentences.append("Tables count rows, and each patient's rows stay within one fold.")
    listed = len(data.study.predictors)
    if len(data.predictors) < listed:
        sentences.append(
            f"Of the {listed} predictors in the study file, the prediction models may use {len(data.predictors)}."
        )
    for name, why in data.unused.items():
        if name in data.study.predictors:
            sentences.append(f"{data.label(name)} is not modelled, because it {why}.")
    return sentences


def external_title(name: str) -> str:
    """An external cohort's heading in Table 1, kept distinct from the development cohort's."""
    if name == "Development":
        return f"{name} (external)"
    return name


def by_cohort_caption(data: Data) -> str:
    """The caption of Table 1."""
    if data.external:
        return "Patient characteristics by cohort."
    return "Patient characteristics."


def by_outcome_caption(data: Data, outcome: str) -> str:
    """The caption of Table 1 split by an outcome, with the caveats of a time to an event."""
    caption = "Patient characteristics by outcome."
    if outcome in data.study.endpoints:
        caption += " Follow-up differs between patients, so this is a description and not a comparison of risk."
    if (data.cohort.outcomes[outcome] == 2).any():
        caption += f" Patients who had a competing event first are among those without {data.label(outcome)}."
    return caption


def missing_sentence(missing: pd.DataFrame, gaps: pd.Series) -> str:
    """How many patients are complete, and how many cells are not."""
    if gaps.empty:
        return "No candidate predictor has a missing value."
    complete = ~missing.any(axis="columns")
    if rule().applies:  # the cells would add up to the gaps of a predictor whose own are withheld
        return f"{capital(rule().roughly(complete.sum()))} of the patients have every candidate predictor."
    return (
        f"{share(complete.sum(), len(missing))} of the patients have every candidate predictor."
        f" Of the cells, {share(gaps.sum(), missing.size)} are missing, in"
        f" {some_of(len(gaps), missing.shape[1], 'candidate predictor')}."
    )


def missing_figure(data: Data, percent: pd.Series, patterns: pd.Series) -> Figure:
    """The percentage missing for each predictor, beside the commonest patterns and their counts."""
    everyone = patterns.sum()
    percent = rule().percent((percent * everyone / 100).round(), everyone)
    if not percent.any():
        return plots.withheld_figure("So few missing values")
    patterns = rule().rounded(patterns).sort_values(ascending=False, kind="stable").head(MOST_PATTERNS)
    patterns = patterns[(patterns > 0) | (np.arange(len(patterns)) == 0)]
    fig, (left, right) = panels(2, height=1.1 + 0.22 * len(percent))
    plots.bars(left, percent, [data.label(name) for name in percent.index])
    rule().has_rounded = rule().applies
    left.set(xlabel="Missing (%)", ylim=(len(percent) - 0.5, -0.5))

    is_missing = patterns.index.to_frame().T.astype(int)
    right.pcolormesh(is_missing, cmap="Blues", vmin=-0.1, vmax=1.2, edgecolors="white")
    right.set_xticks(np.arange(len(patterns)) + 0.5, patterns)
    if patterns.max() > 999:
        right.tick_params(axis="x", labelrotation=90)
    right.set(xlabel="Patients with this pattern", yticks=[], ylim=(len(percent), 0))
    return fig


def missing_caption(patients: int, shown: int, with_gaps: int) -> str:
    """The caption of ``missing_figure``."""
    return (
        f"Missing values in {tally(patients)} patients. Left: the share missing for"
        f" {some_of(shown, with_gaps, 'predictor')} with gaps. Right: the commonest patterns among those"
        " predictors, one to a column, with missing ones dark."
    )


def distribution_panels(predictors: int) -> tuple[Figure, list[Axes]]:
    """A panel for each predictor, four to a row. A single row is taller, to leave room for the legend."""
    if predictors > 4:
        return panels(predictors, columns=4, height=1.7)
    return panels(predictors, columns=4, height=2.3)


def distributions_caption(shown: int, predictors: int, patients: int) -> str:
    """The caption of the predictors' distributions by outcome."""
    which = "the predictors"
    if shown < predictors:
        which = f"the {shown} predictors most related to the outcome"
    return (
        f"Distributions of {which}, as percentages of each outcome group ({tally(patients)} "
        f"patients). {histograms.NOTE}"
    )


def correlation_table(data: Data, strength: pd.Series) -> pd.DataFrame:
    """Each predictor's correlation with the outcome, and which measure that is."""
    nominal = is_nominal(data.cohort.values[strength.index])
    columns = {
        "Predictor": [data.label(name) for name in strength.index],
        "Correlation": [fixed(r, 3) for r in strength],
        "Measure": np.where(nominal, "Cramér's V", "Pearson's r"),
    }
    return pd.DataFrame(columns)


def correlation_caption(outcome_label: str) -> str:
    """The caption of ``correlation_table``."""
    return (
        f"Correlation of each predictor with {outcome_label}, among the patients who have a value. Cramér's V, for"
        " three or more unordered categories, has no sign and runs high when levels are rare."
    )


def rare_levels(patients: pd.Series) -> str:
    """The finding for a category with these rare levels. To name them would say how few patients they have."""
    if rule().applies:
        return "Some level has very few patients"
    return f"Fewer than five patients in {listing(patients.index)}"


def checks_table(data: Data, checks: list[tuple[str, str, str]]) -> pd.DataFrame:
    """Findings given as (predictor, check, what was found), in the order of the predictors."""
    in_order = sorted(checks, key=lambda finding: data.predictors.index(finding[0]))
    rows = [(data.label(name), check, found) for name, check, found in in_order]
    return pd.DataFrame(rows, columns=["Predictor", "Check", "Found"])
