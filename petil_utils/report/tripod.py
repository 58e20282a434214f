"""The TRIPOD+AI checklist, paraphrased. An item is marked only by linking to the very place that answers it."""

from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from ..analysis import Analysis
from . import anchors
from .chapters import SUMMARY
from .comparisons import exhibit, external_evidence, external_tables
from .final.in_full import equation_tables
from .final.regression import shown_regressions
from .regression.specification import DEFAULT, models_to_table
from .words import listing

ANSWERED = "Answered"
BY_AUTHORS = "Answered by the authors"
IN_PART = "In part"
OPEN = "Authors to supply"
NOT_APPLICABLE = "Does not apply"

# Each line is an item, what it asks for, what the analysis must show, and the keys of `reporting` that it needs.
# What the analysis shows is a paragraph of the methods by its title, or else a name from `_exhibits`. One that ends
# in a question mark is linked if it is there, and not missed if it is not.
ITEMS = """
1 | A title that names the study's kind, population and outcome | | title
2 | An abstract that follows the checklist for abstracts | | abstract
3a | The clinical context, the reason for the model, and existing models | | background
3b | Who the model is for, who would use it, and at what point in care | | intended_use
3c | Known health inequalities between groups | | inequalities
4 | Aims: development, evaluation or both | Aim |
5a | Where the data came from, why, and how representative they are | | data_sources
5b | Dates of recruitment and of the end of follow-up | | dates
6a | The setting, and the number and places of centres | | setting
6b | Who was eligible | | eligibility
6c | Treatments given, and how they were handled | | treatments
7 | How the data were prepared and checked | Patients | preparation
8a | The outcome and its horizon; how and when it was assessed, and why it was chosen | Outcomes | outcome_assessment
8b | Who judged the outcome, if that took judgement | | outcome_assessors
8c | Blinding of the outcome's assessment | | outcome_blinding
9a | How the candidate predictors were chosen, and any screening | Predictors | predictor_choice
9b | Each predictor, and how and when it was measured | characteristics | predictor_measurement
9c | Who judged the predictors, if that took judgement | | predictor_assessors
10 | How the study's size came about, and whether it is enough | Sample size | study_size
11 | How missing data were handled, and why any were left out | Missing values, flow, Earlier preparation of the data? |
12a | How the data were used and divided | Internal validation, analyses |
12b | How predictors were coded, transformed and scaled | Coding of predictors, The PETIL pipeline?, coefficients? |
12c | The models, how they were built and tuned, and internal validation | \
Candidate models, The PETIL pipeline?, The meta-classifier?, Choice of model, Internal validation |
12d | Whether and how differences between centres were handled | Centres |
12e | The measures and plots of performance, and how models were compared | Measures, Intervals, Choice of model |
12f | Any updating of the model after its evaluation | Predictions |
12g | How predictions were calculated for evaluation | Predictions |
13 | Any handling of class imbalance, and recalibration after it | Class imbalance |
14 | Steps taken for fairness, and why | Subgroups? | fairness
15 | What the model gives, and how any threshold was found | Risks and calls |
16 | How the evaluation data differ in setting, eligibility, outcome and predictors | | external_differences
17 | Ethical approval and consent | | ethics
18a | Funding, and the funders' role | | funding
18b | Conflicts of interest | | conflicts
18c | Where the protocol is, or that there is none | | protocol
18d | Registration, or that there is none | | registration
18e | Access to the data | | data_access
18f | Access to the code | | code_access
19 | Involvement of patients and the public, or that there was none | | involvement
20a | The flow of participants, with outcomes and follow-up | flow, outcomes |
20b | Their characteristics, with key dates, treatments, events and missing data | \
characteristics, outcomes | dates, treatments
20c | Predictors and outcome in the evaluation data beside the development data | characteristics, outcomes |
21 | Patients and events in each analysis | analyses, regressions? |
22 | The full model, and the terms on which others may use it | Using the model, equation? | model_access
23a | Performance with intervals, in key subgroups too | performance, subgroups, external? |
23b | How performance varied between centres, if that was examined | centres |
24 | The results of any updating | |
25 | Interpretation, fairness included | | interpretation
26 | Limitations, and their effects | Limits of the analysis? | limitations
27a | What to do with poor or missing inputs in use | Using the model |
27b | What users must do, and the skill that they need | | users
27c | Next steps for research | | next_steps
"""


class Item(NamedTuple):
    number: str
    asks: str
    shown: list[str]
    keys: list[str]


def items() -> list[Item]:
    found = []
    for line in ITEMS.strip().splitlines():
        number, asks, shown, keys = (part.strip() for part in line.split("|"))
        found.append(Item(number, asks, _names(shown), _names(keys)))
    return found


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def checklist(analysis: Analysis, paragraphs: Iterable[str], regressions: bool) -> pd.DataFrame:
    """For a report whose methods have paragraphs with these titles, and whether it has tables of ``regressions``."""
    places = {title: [anchors.of_paragraph(SUMMARY, title)] for title in paragraphs}
    places |= _exhibits(analysis, regressions)
    statements = analysis.study.reporting.statements()
    supplied = {key: anchors.of_paragraph(SUMMARY, title) for key, (title, _) in statements.items()}
    places |= {title: [supplied[key]] for key, (title, _) in statements.items()}
    excused = _not_applicable(analysis)
    rows = []
    for item in items():
        if item.number in excused:
            rows.append((item.number, item.asks, NOT_APPLICABLE, "", excused[item.number]))
        else:
            rows.append((item.number, item.asks, *_answer(item, places, supplied)))
    return pd.DataFrame(rows, columns=["Item", "What it asks for", "Status", "Where", "Note"])


def _answer(item: Item, places: dict[str, list[str]], supplied: dict[str, str]) -> tuple[str, str, str]:
    """An item's status, the ids of its answers, and what is still to do."""
    computed = [anchor for name in item.shown for anchor in places.get(name.removesuffix("?"), [])]
    written = [supplied[key] for key in item.keys if key in supplied]
    not_shown = [name for name in item.shown if name not in places and not name.endswith("?")]
    to_add = [f"reporting.{key}" for key in item.keys if key not in supplied]
    if not_shown == ["subgroups"]:
        to_add.append("subgroups")

    if not computed and not written:
        status = OPEN
    elif not_shown or to_add:
        status = IN_PART
    elif computed:
        status = ANSWERED
    else:
        status = BY_AUTHORS
    note = f"Add {listing(to_add)}" if to_add else ""
    return status, " ".join([*computed, *written]), note


def _exhibits(analysis: Analysis, regressions: bool) -> dict[str, list[str]]:
    """The ids of the tables that answer items. Those that this report lacks are left out."""
    study = analysis.study
    tables = {"flow": ["01_flow"], "outcomes": ["01_outcomes"], "characteristics": ["01_table_one"]}
    if regressions:
        tables["regressions"] = ["12_models"]
    own = [model for model in models_to_table(analysis) if model.name != DEFAULT and model.can_fit(model.rows)]
    tables["coefficients"] = [f"12_{model.exhibit('coefficients')}" for model in own]
    tables["external"] = [
        f"14_external_{number}_{name}"
        for number, cohort in enumerate(analysis.data.external, 1)
        for name, _, _ in external_tables(
            analysis, cohort, external_evidence(analysis, analysis.external_scores(cohort))
        )
    ]
    if analysis.outcomes:
        tables["analyses"] = [f"{SUMMARY}_analyses"]
        tables["performance"] = ["13_discrimination", "13_risks"]
    if analysis.outcomes and study.subgroups:
        tables["subgroups"] = [f"13_{exhibit('held_out', outcome)}_subgroups" for outcome in analysis.outcomes]
    if analysis.outcomes and study.validate_by and study.validate_by.centre:
        tables["centres"] = [f"14_by_block{target.suffix}" for target in analysis.targets]
    finals = [model for model in shown_regressions(analysis) if model.name == analysis.final_name(model.outcome)]
    tables["equation"] = [f"15_{table.name}" for model in finals for table in equation_tables(model)]
    return {key: [anchors.of_exhibit("Table", name) for name in names] for key, names in tables.items()}


def _not_applicable(analysis: Analysis) -> dict[str, str]:
    """The items that ask about something that was not done, each with that reason."""
    excused = {"24": "No model was updated"}
    if not analysis.data.external:
        excused |= dict.fromkeys(["16", "20c"], "There is no external cohort")
    by = analysis.study.validate_by
    if not (by and by.centre):
        excused["23b"] = "Validation was not by centre"
    return excused


def tally(answers: pd.DataFrame, citation: str) -> str:
    """How far the checklist is from complete."""
    counts = answers["Status"].value_counts().reindex([ANSWERED, BY_AUTHORS, IN_PART, OPEN, NOT_APPLICABLE]).fillna(0)
    answered, by_authors, in_part, unanswered, excused = counts.astype(int)
    return (
        f"TRIPOD+AI {citation} has {len(answers)} items. Answered here in full: {answered + by_authors}; in part: "
        f"{in_part}; left to the authors: {unanswered}; not applicable: {excused}. The authors' own text is shown as "
        "they gave it, and is not checked. Only they can say whether a manuscript meets the guideline."
    )
