"""Simulated cohorts with known true risks. No row is a real patient.

``python -m petil_utils.cohort.simulate`` rewrites the demo tables in data/.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from ..study import HOME

STAGES = np.array(["T0", "Ta", "CIS", "T1", "T2", "T3", "T4"])
COMORBIDITIES = ["diabetes", "hypertension", "heart_disease", "lung_disease", "kidney_disease", "stroke"]

CYSTECTOMY_STAGES = np.array(["T0", "Ta", "T1", "T2a", "T2b", "T3a", "T3b", "T4"])
SUBGROUPS = np.array(["Organ-confined", "Extravesical", "Node-positive"])
MARGINS = np.array(["Negative", "Ureteral or urethral", "Soft tissue"])
CANCER_FADING = 1.8  # the years in which the cancer's hazard falls by a factor of e
RECURRENCE_SHARE = 0.8  # of the cancer's first events; the rest are deaths
HAZARD_AFTER_RECURRENCE = 1.1  # of death, per year

Columns = dict[str, np.ndarray]


def _pick(rng: np.random.Generator, n: int, shares: dict[str, float]) -> np.ndarray:
    """Levels drawn in proportion to their shares."""
    probabilities = np.array(list(shares.values())) / sum(shares.values())
    return rng.choice(list(shares), n, p=probabilities)


def _yes_no(flags: np.ndarray) -> np.ndarray:
    return np.where(flags, "Yes", "No")


def _node_stage(numbers: np.ndarray) -> np.ndarray:
    return np.char.add("N", numbers.astype(str))


def simulate_til(n: int = 106, seed: int = 0) -> pd.DataFrame:
    """Patients like Table 1 of the PETIL paper, with ``true_risk``.

    The planted signal: growth is likelier with more fragments and a higher digest count, and less with age.
    """
    rng = np.random.default_rng(seed)
    # Unobserved traits of the tumour, which make the recorded columns correlate.
    size = rng.normal(size=n)
    depth = rng.normal(size=n)
    cells = rng.normal(size=n)

    age = np.clip(rng.normal(69.3, 11.6, n), 30, 95).round()
    cystectomy = depth + rng.normal(size=n) > -0.7
    clinical_depth = 0.8 * depth + 0.6 * rng.normal(size=n)
    clinical = 1 + np.digitize(clinical_depth, [-0.89, -0.82, -0.3, 0.86, 1.63])
    pathological_depth = 0.8 * depth + 0.6 * rng.normal(size=n)
    pathological = np.digitize(pathological_depth, [-1.5, -0.95, -0.8, -0.6, 0.05, 1.0])
    sample_size = 0.6 * size + 0.8 * rng.normal(size=n)
    fragments = np.clip(np.exp(2.55 + 0.8 * sample_size), 1, 48).round()
    digest = 0.4 * size + 0.92 * cells
    risk = expit(0.85 + 1.3 * (np.log(fragments) - 2.5) + 0.8 * digest - 0.04 * (age - 69))

    table = pd.DataFrame(
        {
            "age": age,
            "race": _pick(rng, n, {"White": 101, "Black": 2, "Asian": 1, "Other": 2}),
            "surgery": np.where(cystectomy, "Radical cystectomy", "TURBT"),
            "smoker": _pick(rng, n, {"Never": 23, "Ever": 58, "Current": 15, "Not reported": 10}),
            "bmi": rng.lognormal(3.345, 0.255, n).round(1),
            "nac": _yes_no(rng.random(n) < np.where(cystectomy, 0.52, 0.12)),
            "cT": STAGES[clinical],
            "pT": STAGES[pathological],
            "cT_or_pT": STAGES[np.where(cystectomy, pathological, clinical)],
            "pN": _node_stage(np.digitize(0.5 * depth + 0.87 * rng.normal(size=n), [0.7, 1.1, 1.45])),
            "biopsy_histology": _pick(rng, n, {"Urothelial": 99, "Benign": 2, "Squamous": 2, "Small cell": 1}),
            "histology": _pick(rng, n, {"Urothelial": 99, "Benign": 2, "Squamous": 2}),
            "weight": np.exp(-0.6 + 1.24 * size).round(2),
            "digest": np.exp(15.5 + 1.37 * digest).round(-4),
            "fragments": fragments,
            "til": _yes_no(rng.random(n) < risk),
            "true_risk": risk.round(4),
        }
    )

    missing_of_106 = {"bmi": 4, "nac": 3, "cT": 9, "biopsy_histology": 2, "histology": 3}
    for name, count in missing_of_106.items():
        table[name] = table[name].mask(rng.random(n) < count / 106)
    unstaged = ~cystectomy & (rng.random(n) < 21 / 33)
    table["pT"] = table["pT"].mask(unstaged)
    table["pN"] = table["pN"].mask(~cystectomy)
    return table


class _Tumours(NamedTuple):
    """Each patient's disease. The grades are positions in the lists of labels."""

    stage: np.ndarray  # in CYSTECTOMY_STAGES
    clinical_stage: np.ndarray  # in CYSTECTOMY_STAGES
    positive_nodes: np.ndarray
    subgroup: np.ndarray  # in SUBGROUPS
    invasion: np.ndarray
    margin: np.ndarray  # in MARGINS


def simulate_cystectomy(n: int = 3_499, predictors: int = 73, seed: int = 0) -> pd.DataFrame:
    """Patients like the cystectomy paper's: ``predictors`` columns (22 or more), then year, outcomes, true risks.

    Patients recur, or die of the cancer or of other causes first. The hazards are set so that five-year
    survival by stage subgroup, invasion and margin is near the paper's.
    """
    rng = np.random.default_rng(seed)
    # Unobserved traits of the tumour and of the patient, which make the recorded columns correlate.
    depth = rng.normal(size=n)
    frailty = rng.normal(size=n)
    age = np.clip(rng.normal(67.8, 10.8, n), 25, 95).round()
    year = (2017 - 46 * rng.random(n) ** 1.5).astype(int)
    tumours = _draw_tumours(rng, depth)

    columns = _clinical_columns(rng, age, year, tumours)
    columns |= _further_columns(rng, predictors - len(columns), depth, frailty)
    columns["year"] = year

    cancer = _lifetime_cancer_hazard(tumours)
    other = 0.028 * np.exp(0.06 * (age - 68) + 0.25 * frailty)  # the yearly hazard of an unrelated death
    columns |= _follow_up(rng, year, cancer, other)
    for years in (1, 3, 5):
        columns |= _true_risks(years, cancer, other)
    return pd.DataFrame(columns)


def _chance_by_subgroup(rng: np.random.Generator, subgroup: np.ndarray, chances: list[float]) -> np.ndarray:
    """True or false for each patient, with one chance for each of ``SUBGROUPS``."""
    return rng.random(len(subgroup)) < np.array(chances)[subgroup]


def _draw_tumours(rng: np.random.Generator, depth: np.ndarray) -> _Tumours:
    n = len(depth)
    stage = np.digitize(depth, [-1.3, -0.8, -0.3, 0.0, 0.3, 0.65, 1.2])
    clinical_depth = 0.6 * depth + 0.8 * rng.normal(size=n)
    clinical_stage = np.digitize(clinical_depth, [-2.5, -1.1, -0.25, 0.9, 1.25, 1.45, 1.75])

    node_positive = 0.6 * depth + 0.8 * rng.normal(size=n) > 0.7
    positive_nodes = np.where(node_positive, rng.geometric(0.25, n), 0)
    extravesical = stage >= 5  # T3a or beyond
    subgroup = np.select([node_positive, extravesical], [2, 1], default=0)
    invasion = _chance_by_subgroup(rng, subgroup, [0.1, 0.38, 0.66])

    ureteral_margin = rng.random(n) >= 0.96
    soft_tissue_margin = _chance_by_subgroup(rng, subgroup, [0.002, 0.08, 0.13])
    margin = np.select([soft_tissue_margin, ureteral_margin], [2, 1], default=0)
    return _Tumours(stage, clinical_stage, positive_nodes, subgroup, invasion, margin)


def _clinical_columns(rng: np.random.Generator, age: np.ndarray, year: np.ndarray, tumours: _Tumours) -> Columns:
    n = len(age)
    neoadjuvant = rng.random(n) < 0.05 + 0.15 * (year > 2000)
    sex = _pick(rng, n, {"Male": 4, "Female": 1})
    bmi_missing = rng.random(n) < 0.1
    bmi = rng.lognormal(3.29, 0.17, n).round(1)
    clinical_stage_missing = rng.random(n) < 0.023
    cycles = rng.integers(2, 7, n)

    # The fifth and seventh editions of the staging disagree on one in ten T4 and N2 patients.
    pN = np.digitize(tumours.positive_nodes, [1, 2, 8])
    T4_to_T3b = (rng.random(n) < 0.1) & (tumours.stage == 7)
    N2_to_N3 = (rng.random(n) < 0.1) & (pN == 2)

    negative_nodes = rng.negative_binomial(3, 0.08, n)
    adjuvant = _chance_by_subgroup(rng, tumours.subgroup, [0.04, 0.3, 0.52])
    return {
        "age": age,
        "sex": sex,
        "bmi": np.where(bmi_missing, np.nan, bmi),
        "cT": np.where(clinical_stage_missing, "", CYSTECTOMY_STAGES[tumours.clinical_stage]),
        "neoadjuvant": _yes_no(neoadjuvant),
        "neoadjuvant_cycles": np.where(neoadjuvant, cycles, 0),
        "pT5": CYSTECTOMY_STAGES[tumours.stage],
        "pT7": np.where(T4_to_T3b, "T3b", CYSTECTOMY_STAGES[tumours.stage]),
        "pN5": _node_stage(pN),
        "pN7": _node_stage(np.where(N2_to_N3, 3, pN)),
        "subgroup": SUBGROUPS[tumours.subgroup],
        "positive_nodes": tumours.positive_nodes,
        "nodes_removed": tumours.positive_nodes + negative_nodes,
        "invasion": _yes_no(tumours.invasion),
        "margin": MARGINS[tumours.margin],
        "adjuvant": _yes_no(adjuvant),
    }


def _further_columns(rng: np.random.Generator, count: int, depth: np.ndarray, frailty: np.ndarray) -> Columns:
    """The named comorbidities, then numbered ones and tumour markers to make ``count`` columns."""
    n = len(depth)
    unnamed = count - len(COMORBIDITIES)
    comorbidity_count = unnamed // 4
    marker_count = unnamed - comorbidity_count

    columns = {}
    numbered = [f"comorbidity_{k + 1}" for k in range(comorbidity_count)]
    for name in COMORBIDITIES + numbered:
        columns[name] = _yes_no(frailty + 0.4 * rng.normal(size=n) > 0.9)
    for k in range(marker_count):
        marker = rng.normal(size=n) + depth * (k % 4) / 8  # every fourth is pure noise
        if k % 3 == 0:
            columns[f"marker_{k + 1}"] = marker.round(2)
        else:
            columns[f"marker_{k + 1}"] = _yes_no(marker > 0.8)
    return columns


def _lifetime_cancer_hazard(tumours: _Tumours) -> np.ndarray:
    """The level at which the cancer's cumulative hazard flattens, so that some patients are cured."""
    baseline = np.array([0.15, 0.52, 0.68])[tumours.subgroup]
    log_hazard_ratio = (
        0.1 * (tumours.stage - 3)
        + 0.15 * np.log1p(tumours.positive_nodes)
        + 0.35 * tumours.invasion
        + np.array([0, 0.9, 1.2])[tumours.margin]
    )
    return baseline * np.exp(log_hazard_ratio)


def _days(years: np.ndarray) -> np.ndarray:
    return np.ceil(365.25 * years).astype(int)


def _follow_up(rng: np.random.Generator, year: np.ndarray, cancer: np.ndarray, other: np.ndarray) -> Columns:
    """Observed recurrence and death, from the lifetime hazard of the cancer and the yearly one of other causes."""
    n = len(year)
    hazard_left = np.maximum(1 - rng.exponential(size=n) / cancer, 0)
    with np.errstate(divide="ignore"):  # a cured patient has none left, and an infinite time
        cancer_event = -CANCER_FADING * np.log(hazard_left)
    unrelated_death = rng.exponential(1 / other)
    recurs = (cancer_event < unrelated_death) & (rng.random(n) < RECURRENCE_SHARE)
    death_after_recurrence = cancer_event + rng.exponential(1 / HAZARD_AFTER_RECURRENCE, n)
    death = np.where(recurs, death_after_recurrence, np.minimum(cancer_event, unrelated_death))

    end_of_study = 2017.5 - year - rng.random(n) / 2
    lost = rng.exponential(45, n)
    censored = np.minimum(end_of_study, lost)
    last_seen = np.minimum(death, censored)
    recurred = recurs & (cancer_event < censored)
    return {
        "os_days": _days(last_seen),
        "dead": (death <= censored).astype(int),
        "rfs_days": _days(np.where(recurred, cancer_event, last_seen)),
        "recurred": recurred.astype(int),
    }


def _event_free(years: np.ndarray | float, cancer: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The chance of being alive without recurrence."""
    return np.exp(cancer * np.expm1(-years / CANCER_FADING) - other * years)


def _true_risks(years: int, cancer: np.ndarray, other: np.ndarray) -> Columns:
    """The risks of death and of recurrence by ``years``, integrated over the time of recurrence."""
    midpoints = (np.arange(100)[:, None] + 0.5) * years / 100
    recurrence_hazard = RECURRENCE_SHARE * cancer * np.exp(-midpoints / CANCER_FADING) / CANCER_FADING
    recurrence_density = recurrence_hazard * _event_free(midpoints, cancer, other)
    recurrence = years * recurrence_density.mean(axis=0)

    survives_the_rest = np.exp(-HAZARD_AFTER_RECURRENCE * (years - midpoints))
    alive_after_recurrence = years * (recurrence_density * survives_the_rest).mean(axis=0)
    alive = _event_free(years, cancer, other) + alive_after_recurrence
    return {f"true_death_{years}": (1 - alive).round(4), f"true_recurrence_{years}": recurrence.round(4)}


def demo_tables() -> dict[str, str]:
    """The text of each demo table in data/, by file name."""
    tables = {
        "simulated-til.csv": simulate_til(106, seed=0),
        "simulated-til-trial.csv": simulate_til(14, seed=1),
        "simulated-cystectomy.csv": simulate_cystectomy(600, predictors=22, seed=0),
    }
    return {
        name: table.to_csv(index=False, float_format="%.10g", lineterminator="\n") for name, table in tables.items()
    }


if __name__ == "__main__":
    for file, text in demo_tables().items():
        (HOME / "data" / file).write_text(text)
