"""Simulated cohorts with known true risks. No row is a real patient.

``python -m petil_utils.cohort.simulate`` rewrites the demo tables in data/.
"""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy.special import expit

from ..study import HOME

STAGES = np.array(["T0", "Ta", "CIS", "T1", "T2", "T3", "T4"])
COMORBIDITIES = ["diabetes", "hypertension", "heart_disease", "lung_disease", "kidney_disease", "stroke"]


def _pick(rng: np.random.Generator, n: int, shares: dict[str, float]) -> np.ndarray:
    return rng.choice(list(shares), n, p=np.array(list(shares.values())) / sum(shares.values()))


def _yes_no(flags: np.ndarray) -> np.ndarray:
    return np.where(flags, "Yes", "No")


def simulate_til(n: int = 106, seed: int = 0) -> pd.DataFrame:
    """Patients like Table 1 of the PETIL paper, with ``true_risk``.

    The planted signal: growth is likelier with more fragments and a higher digest count, and less with age.
    """
    rng = np.random.default_rng(seed)
    size, depth, cells = rng.normal(size=(3, n))
    age = np.clip(rng.normal(69.3, 11.6, n), 30, 95).round()
    cystectomy = depth + rng.normal(size=n) > -0.7
    clinical = 1 + np.digitize(0.8 * depth + 0.6 * rng.normal(size=n), [-0.89, -0.82, -0.3, 0.86, 1.63])
    pathological = np.digitize(0.8 * depth + 0.6 * rng.normal(size=n), [-1.5, -0.95, -0.8, -0.6, 0.05, 1.0])
    fragments = np.clip(np.exp(2.55 + 0.8 * (0.6 * size + 0.8 * rng.normal(size=n))), 1, 48).round()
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
            "pN": np.char.add("N", np.digitize(0.5 * depth + 0.87 * rng.normal(size=n), [0.7, 1.1, 1.45]).astype(str)),
            "biopsy_histology": _pick(rng, n, {"Urothelial": 99, "Benign": 2, "Squamous": 2, "Small cell": 1}),
            "histology": _pick(rng, n, {"Urothelial": 99, "Benign": 2, "Squamous": 2}),
            "weight": np.exp(-0.6 + 1.24 * size).round(2),
            "digest": np.exp(15.5 + 1.37 * digest).round(-4),
            "fragments": fragments,
            "til": _yes_no(rng.random(n) < risk),
            "true_risk": risk.round(4),
        }
    )
    for name, count in {"bmi": 4, "nac": 3, "cT": 9, "biopsy_histology": 2, "histology": 3}.items():
        table[name] = table[name].mask(rng.random(n) < count / 106)
    table["pT"] = table["pT"].mask(~cystectomy & (rng.random(n) < 21 / 33))
    table["pN"] = table["pN"].mask(~cystectomy)
    return table


def simulate_cystectomy(n: int = 3_499, predictors: int = 73, seed: int = 0) -> pd.DataFrame:
    """Patients like the cystectomy paper's: ``predictors`` columns (22 or more), then year, outcomes, true risks.

    Patients recur, or die of the cancer or of other causes first. The hazards are set so that five-year
    survival by stage subgroup, invasion and margin is near the paper's.
    """
    rng = np.random.default_rng(seed)
    depth, frailty = rng.normal(size=(2, n))
    age, year = (np.clip(rng.normal(67.8, 10.8, n), 25, 95).round(), (2017 - 46 * rng.random(n) ** 1.5).astype(int))
    stages = np.array(["T0", "Ta", "T1", "T2a", "T2b", "T3a", "T3b", "T4"])
    stage = np.digitize(depth, [-1.3, -0.8, -0.3, 0.0, 0.3, 0.65, 1.2])
    clinical = np.digitize(0.6 * depth + 0.8 * rng.normal(size=n), [-2.5, -1.1, -0.25, 0.9, 1.25, 1.45, 1.75])
    nodes = (0.6 * depth + 0.8 * rng.normal(size=n) > 0.7) * rng.geometric(0.25, n)
    subgroup = np.where(nodes > 0, 2, stage >= 5)
    invasion = rng.random(n) < np.array([0.1, 0.38, 0.66])[subgroup]
    margin = np.digitize(rng.random(n), [0.96])
    margin = np.where(rng.random(n) < np.array([0.002, 0.08, 0.13])[subgroup], 2, margin)
    neoadjuvant, pN = rng.random(n) < 0.05 + 0.15 * (year > 2000), np.digitize(nodes, [1, 2, 8])
    columns = {
        "age": age,
        "sex": _pick(rng, n, {"Male": 4, "Female": 1}),
        "bmi": np.where(rng.random(n) < 0.1, np.nan, rng.lognormal(3.29, 0.17, n).round(1)),
        "cT": np.where(rng.random(n) < 0.023, "", stages[clinical]),
        "neoadjuvant": _yes_no(neoadjuvant),
        "neoadjuvant_cycles": neoadjuvant * rng.integers(2, 7, n),
        "pT5": stages[stage],
        "pT7": stages[np.where((rng.random(n) < 0.1) & (stage == 7), 6, stage)],
        "pN5": np.char.add("N", pN.astype(str)),
        "pN7": np.char.add("N", np.where((rng.random(n) < 0.1) & (pN == 2), 3, pN).astype(str)),
        "subgroup": np.array(["Organ-confined", "Extravesical", "Node-positive"])[subgroup],
        "positive_nodes": nodes,
        "nodes_removed": nodes + rng.negative_binomial(3, 0.08, n),
        "invasion": _yes_no(invasion),
        "margin": np.array(["Negative", "Ureteral or urethral", "Soft tissue"])[margin],
        "adjuvant": _yes_no(rng.random(n) < np.array([0.04, 0.3, 0.52])[subgroup]),
    }
    extra = predictors - len(columns) - len(COMORBIDITIES)
    for name in [*COMORBIDITIES, *(f"comorbidity_{k + 1}" for k in range(extra // 4))]:
        columns[name] = _yes_no(frailty + 0.4 * rng.normal(size=n) > 0.9)
    for k in range(extra - extra // 4):
        marker = rng.normal(size=n) + depth * (k % 4) / 8
        columns[f"marker_{k + 1}"] = marker.round(2) if k % 3 == 0 else _yes_no(marker > 0.8)

    cancer = np.array([0.15, 0.52, 0.68])[subgroup] * np.exp(
        0.1 * (stage - 3) + 0.15 * np.log1p(nodes) + 0.35 * invasion + np.array([0, 0.9, 1.2])[margin]
    )
    other, fading, after = 0.028 * np.exp(0.06 * (age - 68) + 0.25 * frailty), 1.8, 1.1
    # The cancer's cumulative hazard levels off at `cancer`; four in five of its events are recurrences.
    with np.errstate(divide="ignore"):
        first = -fading * np.log(np.maximum(1 - rng.exponential(size=n) / cancer, 0))
    unrelated = rng.exponential(1 / other)
    recurs = (first < unrelated) & (rng.random(n) < 0.8)
    death = np.where(recurs, first + rng.exponential(1 / after, n), np.minimum(first, unrelated))
    censored = np.minimum(2017.5 - year - rng.random(n) / 2, rng.exponential(45, n))
    recurred, end = recurs & (first < censored), np.minimum(death, censored)
    columns |= {
        "year": year,
        "os_days": np.ceil(365.25 * end).astype(int),
        "dead": (death <= censored) * 1,
        "rfs_days": np.ceil(365.25 * np.where(recurred, first, end)).astype(int),
        "recurred": recurred * 1,
    }
    for years in (1, 3, 5):
        t = (np.arange(100)[:, None] + 0.5) * years / 100
        rate = 0.8 * cancer * np.exp(-t / fading) / fading * np.exp(cancer * np.expm1(-t / fading) - other * t)
        alive = np.exp(cancer * np.expm1(-years / fading) - other * years)
        alive += years * (rate * np.exp(-after * (years - t))).mean(axis=0)
        columns[f"true_death_{years}"], columns[f"true_recurrence_{years}"] = (
            (1 - alive).round(4),
            (years * rate.mean(axis=0)).round(4),
        )
    return pd.DataFrame(columns)


def demo_tables() -> dict[str, str]:
    tables = {
        "til": simulate_til(106, 0),
        "til-trial": simulate_til(14, 1),
        "cystectomy": simulate_cystectomy(600, 22, 0),
    }
    return {
        f"simulated-{name}.csv": t.to_csv(index=False, float_format="%.10g", lineterminator="\n")
        for name, t in tables.items()
    }


if __name__ == "__main__":
    for file, text in demo_tables().items():
        (HOME / "data" / file).write_text(text)
