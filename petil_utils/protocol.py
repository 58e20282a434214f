"""The analysis settings, their presets, and the rule that scales them to a large cohort."""

from typing import Any, Literal

from pydantic import AliasChoices, BaseModel, ConfigDict, Field

PRESETS: dict[str, dict[str, Any]] = {
    "standard": {},
    "quick": {
        "epochs": 50,
        "draws": 10,
        "trees": 50,
        "repeats": 2,
        "permutations": 39,
        "splits": 8,
        "bootstraps": 300,
        "outer_folds": 3,
        "inner_folds": 3,
    },
    "published": {
        "encoding": "codes",
        "external_missing": "zero",
        "forest": "sklearn",
        "selection_seed": 12,
        "grid": "published",
        "search_seed": 1234,
        "threshold_on": "training",
        "permutations": 39,
        "censoring": "drop",
        "competing_death": False,
        "late_predictors": True,
        "redundancy": "published",
        "rank_by": "f1",
    },
}

# Past each number of patients, these are the most that run, unless the study file asks for more.
CEILINGS: dict[int, dict[str, int]] = {
    300: {"permutations": 99, "splits": 20},
    600: {"permutations": 39, "splits": 10, "epochs": 100},
    2_000: {
        "repeats": 2,
        "permutations": 19,
        "outer_permutations": 19,
        "splits": 5,
        "epochs": 30,
        "selection_folds": 5,
        "trees": 100,
    },
    5_000: {"repeats": 1, "epochs": 15, "trees": 50, "bootstraps": 500, "most_imputations": 20},
    20_000: {
        "epochs": 5,
        "outer_folds": 5,
        "inner_folds": 3,
        "bootstraps": 200,
        "kernel_rows": 2_000,
        "most_imputations": 10,
    },
}


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)


class Protocol(Strict):
    """Every setting, with the standard protocol's value. docs/study-file.md explains each."""

    preset: Literal["quick", "standard", "published"] = "standard"
    test_size: float = Field(0.3, ge=0.1, le=0.5)
    imputer: Literal["midas", "midaspy"] = "midas"
    epochs: int = Field(200, ge=1, le=5_000)
    draws: int = Field(20, ge=2, le=200)
    encoding: Literal["declared", "codes"] = "declared"
    external_missing: Literal["impute", "zero"] = "impute"
    late_predictors: bool = False
    collinearity: float = Field(0.6, gt=0, le=1)
    selection_folds: int = Field(10, ge=2, le=50)
    selection_seed: int | None = Field(None, ge=0, lt=2**32)
    forest: Literal["fast", "sklearn"] = "fast"
    trees: int = Field(200, ge=5, le=5_000)
    min_gain: float = Field(0.01, ge=0, le=1)
    scaler: Literal["standard", "maxabs"] = "standard"
    grid: Literal["log", "published"] = "log"
    search_folds: int = Field(5, ge=2, le=10)
    search_seed: int | None = Field(None, ge=0, lt=2**32)
    choice: Literal["holdout", "gap"] = "holdout"
    threshold_on: Literal["out_of_fold", "training"] = "out_of_fold"
    svm_rows: int = Field(1_500, ge=50, le=10_000)
    repeats: int = Field(10, ge=1, le=200)
    folds: int = Field(5, ge=2, le=20)
    permutations: int = Field(199, ge=0, le=9_999)
    splits: int = Field(30, ge=2, le=1_000)
    bootstraps: int = Field(1_000, ge=50, le=10_000)
    outer_folds: int = Field(10, ge=2, le=20)
    outer_repeats: int = Field(1, ge=1, le=200)
    outer_permutations: int = Field(39, ge=0, le=9_999)
    permutation_rows: int = Field(3_000, ge=100)
    inner_folds: int = Field(5, ge=2, le=10)
    censoring: Literal["weight", "drop"] = "weight"
    competing_death: bool = True
    redundancy: Literal["similar", "published"] = "similar"
    kernel_rows: int = Field(3_500, ge=50, le=10_000)
    rank_by: Literal["auc", "f1"] = "auc"
    missing_indicators: bool = True
    imputations: int | None = Field(None, ge=2, le=200, validation_alias=AliasChoices("imputations", "cox_imputations"))
    most_imputations: int = Field(100, ge=2, le=200)

    def resolved(self, patients: int) -> tuple[Protocol, dict[str, tuple[int, int]]]:
        """The settings to run on so many patients, and those that size lowered, as (from, to)."""
        chosen = self.model_dump(exclude_unset=True)
        settings = Protocol(**PRESETS[self.preset] | chosen).model_dump()
        lowered: dict[str, tuple[int, int]] = {}
        for size, ceilings in CEILINGS.items():
            for name, most in ceilings.items():
                if patients > size and name not in chosen and most < settings[name]:
                    lowered[name] = settings[name], most
        settings |= {name: most for name, (_, most) in lowered.items()}
        if "outer_permutations" not in chosen:
            settings["outer_permutations"] = chosen.get("permutations", settings["outer_permutations"])
        return Protocol(**settings), lowered
