"""The TRIPOD+AI checklist, paraphrased, with the chapters that answer each item."""

from __future__ import annotations

import pandas as pd

# A plus means that the authors must add to those chapters.
ITEMS = """
1 | A title naming the model's purpose, population and outcome |
2 | A structured abstract | 16 +
3a | The clinical context, and existing models |
3b | Who the model is for, who would use it, and when |
3c | Known health inequalities |
4 | Aims: development, evaluation or both |
5a | Where the data came from, and how representative they are |
5b | Dates of recruitment and follow-up |
6a | The setting and the centres |
6b | Who was eligible |
6c | Treatments given, and how they were handled |
7 | How the data were prepared and checked | 1 +
8a | The outcome and its time horizon | 1 +
8b | Who judged the outcome, if that took judgement |
8c | Blinding of the outcome's assessment |
9a | How the candidate predictors were chosen |
9b | How and when each predictor was measured | 1 +
9c | Who judged the predictors, if that took judgement |
10 | Why the sample size is enough | 4 13
11 | Handling of missing data | 2 16
12a | How the data were divided | 16
12b | How predictors were coded and scaled | 16
12c | The type of model, its tuning and internal validation | 16
12d | How differences between centres were handled | 14 +
12e | The measures of performance | 13
12f | Any updating after evaluation |
12g | How predictions were calculated for evaluation | 7 14
13 | Handling of class imbalance, and recalibration | 6 11
14 | Steps taken for fairness |
15 | What the model outputs, and its thresholds | 6 13
16 | How the evaluation data differ from the development data | 14 +
17 | Ethical approval and consent |
18a | Funding |
18b | Conflicts of interest |
18c | Where the protocol is |
18d | Registration |
18e | Access to the data |
18f | Access to the code | 16 +
19 | Involvement of patients and the public |
20a | The flow of participants | 1
20b | Their characteristics | 1
20c | Predictors and outcome in development against evaluation data | 14 +
21 | Patients and events in each analysis | 2 13
22 | The full model, so that others can use it | 15 +
23a | Performance with intervals, subgroups included | 13 14 +
23b | How performance varies between centres | 14 +
24 | Results of any updating |
25 | Interpretation, fairness included |
26 | Limitations |
27a | What to do with poor or missing inputs in use |
27b | What users must do, and the skill they need |
27c | Next steps for research |
"""
ABOUT_CENTRES = {"12d", "23b"}
ABOUT_OTHER_COHORTS = {"16", "20c"}


def checklist(chapters: dict[int, str], by_centre: bool, external: bool) -> pd.DataFrame:
    """The checklist for a report with these chapters, given as their notebooks' names."""
    rows = []
    for line in ITEMS.strip().splitlines():
        item, asks, where = map(str.strip, line.split("|"))
        found = [chapters[int(number)] for number in where.strip("+").split() if int(number) in chapters]
        if (item in ABOUT_CENTRES and not by_centre) or (item in ABOUT_OTHER_COHORTS and not external):
            found = []
        if not found:
            rows.append((item, asks, "Authors to supply", ""))
            continue
        status = "In part; authors to complete" if "+" in where else "Answered"
        rows.append((item, asks, status, found[0]))
        rows += [("", "", "", other) for other in found[1:]]
    return pd.DataFrame(rows, columns=["Item", "What it asks for", "Status", "Where"])
