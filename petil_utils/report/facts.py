"""The record of what ran, from which the methods are written.

Whether a step ran is read from what it left: a fitted model, held-out predictions, a test. A setting is read only to
describe a step that is known to have run. The methods see this record and nothing else.
"""

from dataclasses import dataclass, field
from typing import Any

from sklearn.pipeline import Pipeline

from ..analysis import Analysis
from ..stats.association import is_nominal
from ..stats.censored_truth import CensoredTruth
from ..validation.candidates import Candidate, own_label
from ..validation.inputs import MISSING
from ..validation.plan import lowered_in_use
from ..validation.targets import Target
from . import findings, sizes
from .final.regression import shown_regressions
from .names import headcount, model_name, scheme, target_name
from .regression import added, gaps, linearity
from .regression.specification import Model, models_to_table
from .survival.follow_up import follow_up
from .survival.groupings import at_landmark, from_the_start


@dataclass(frozen=True)
class Patients:
    """The development cohort and its predictors, which go by their labels."""

    headcount: str
    simulated: bool
    repeated: bool  # some have several rows
    excluded: int  # rows of patients who are in no analysis
    predictors: list[str]
    kinds: set[str]  # of 'numeric', 'binary', 'ordinal' and 'nominal'
    late: list[str]  # candidate predictors that are known only later
    unused: dict[str, str]  # why each other predictor in the study file is no candidate
    subgroups: list[str]


@dataclass(frozen=True)
class Outcome:
    """An outcome, whether or not it could be modelled."""

    label: str
    timed: bool
    horizons: list[float]  # that could be estimated
    composite: bool = False
    ends_at: float | None = None
    competitor: str | None = None
    compared_groups: bool = False
    compared_pairs: bool = False
    landmark: float | None = None  # if groups were compared from one


@dataclass(frozen=True)
class Gaps:
    """Missing values of the candidate predictors, in the patients of the prediction models."""

    cells: int
    incomplete: int
    imputed_in: list[str]  # external cohorts
    zeroed_in: list[str]
    flagged: list[str]  # predictors with an indicator of being missing, in a model fitted to all patients
    package: str
    epochs: int
    draws: int


@dataclass(frozen=True)
class Shuffles:
    """A permutation test."""

    count: int
    rows: int
    refitted: list[str]
    left_out: list[str]


@dataclass(frozen=True)
class Validation:
    """The comparison of one outcome's candidates."""

    outcome: str
    targets: list[str]
    scheme: str
    folds: str  # 'random', 'centre' or 'time'
    rows: int
    scored: int  # rows that were ever held out
    candidates: list[Candidate]  # that have held-out predictions, in the rule's order
    final: str
    fixed: bool
    corrected: bool  # its AUC went through the correction for having been chosen
    resamples: int
    shuffles: Shuffles | None
    supported: bool
    size: sizes.Size
    measures: set[str]
    slopes: dict[str, str]  # for each target that has one, 'Cox' or 'logistic'
    censoring: str | None  # 'weight' or 'drop', if anyone was censored before a horizon
    competing: str | None  # how competing events were treated, if there were any: 'no event' or 'censoring'
    timed: bool


@dataclass(frozen=True)
class Petil:
    """The PETIL pipeline, as it was fitted on the single split."""

    pipeline: Pipeline
    trained_on: int
    tested_on: int
    fixed_split: bool
    sampled_to: int | None  # the most rows that an SVM learned from, if any fit had more


@dataclass(frozen=True)
class Ratios:
    """The regressions that have tables of odds or hazard ratios."""

    logistic: bool
    cox: bool
    by_cause: bool
    landmark: float | None
    splines: bool
    categories: bool
    linearity_tested: bool
    imputations: dict[str, tuple[int, bool]]  # for each outcome's label, how many, and whether it is a time to an event
    extensions: list[tuple[str, str, bool, bool]]  # the smaller, the larger, whether tested, whether scored


@dataclass(frozen=True)
class Facts:
    """Everything that the methods may say."""

    patients: Patients
    outcomes: list[Outcome]
    gaps: Gaps | None  # None if no prediction model was fitted
    validations: list[Validation]
    petil: Petil | None
    forest: Any  # the estimator as it was built for all patients, or None
    meta: Any  # likewise
    ratios: Ratios
    external: dict[str, tuple[str, bool]]  # each cohort that was predicted: its headcount, and whether it was scored
    lowered: dict[str, tuple[int, int]]
    thresholds: list[float] = field(default_factory=list)  # that the study states. The first makes the calls
    risk_cuts: list[float] = field(default_factory=list)
    handed_on: list[str] = field(default_factory=list)  # the regressions in the calculator

    def ran(self, *names: str) -> list[Candidate]:
        """Those of these candidates that were compared for any outcome."""
        found = {each.name: each for validation in self.validations for each in validation.candidates}
        return [found[name] for name in names if name in found]


def what_ran(analysis: Analysis) -> Facts:
    """Gather the record, fitting whatever the cache lacks."""
    validations = [_validation(analysis, outcome) for outcome in analysis.outcomes]
    imputation = _gaps(analysis)
    ratios = _ratios(analysis)
    lowered = lowered_in_use(analysis.data, analysis.plans)
    if not imputation or not (imputation.cells or imputation.imputed_in):
        lowered.pop("epochs", None)
    if all(count < analysis.protocol.most_imputations for count, _ in ratios.imputations.values()):
        lowered.pop("most_imputations", None)
    if not any(each.corrected for each in validations):
        lowered.pop("bootstraps", None)
    return Facts(
        patients=_patients(analysis),
        outcomes=[_outcome(analysis, outcome) for outcome in analysis.plans],
        gaps=imputation,
        validations=validations,
        petil=_petil(analysis),
        forest=_built(analysis, "forest"),
        meta=_built(analysis, "meta"),
        ratios=ratios,
        external=_external(analysis),
        lowered=lowered,
        thresholds=analysis.study.threshold,
        risk_cuts=analysis.study.risk_groups.cuts if analysis.study.risk_groups else [],
        handed_on=[model.title for model in shown_regressions(analysis)],
    )


def _patients(analysis: Analysis) -> Patients:
    data = analysis.data
    steps = [step for step, _ in data.flow]
    before_analysis = data.flow[: steps.index("Analysed")]
    X = data.cohort.values[data.predictors]
    kinds = set()
    for name, nominal in zip(X, is_nominal(X)):
        kind = data.variables[name].type
        if kind == "nominal" and not nominal:
            kind = "binary"
        kinds.add(str(kind))
    return Patients(
        headcount=headcount(data.cohort),
        simulated=data.study.simulated,
        repeated=data.cohort.groups is not None,
        excluded=-sum(rows for step, rows in before_analysis if rows < 0 and step != "Not patients"),
        predictors=[data.label(name) for name in data.predictors],
        kinds=kinds,
        late=[data.label(name) for name in data.predictors if data.variables[name].timing == "after"],
        unused={data.label(name): why for name, why in data.unused.items() if name in data.study.predictors},
        subgroups=[data.label(name) for name in data.study.subgroups],
    )


def _outcome(analysis: Analysis, outcome: str) -> Outcome:
    study = analysis.study
    label = study.event_label(outcome)
    if outcome not in study.endpoints:
        return Outcome(label, timed=False, horizons=[])
    patients = follow_up(analysis, outcome)
    groupings = from_the_start(analysis.data, patients)
    later = at_landmark(analysis.data, patients)
    from_landmark = [grouping.among(grouping.patients.years > study.landmark) for grouping in later]
    return Outcome(
        label,
        timed=True,
        horizons=[target.years for target in analysis.plans[outcome].targets if target.years],
        composite=outcome == "recurrence" and study.composite_death is not None,
        ends_at=study.endpoints[outcome].censor_at,
        competitor=patients.competitor,
        compared_groups=bool(groupings),
        compared_pairs=any(len(grouping.levels) > 2 for grouping in groupings),
        landmark=study.landmark if any(len(grouping.levels) > 1 for grouping in from_landmark) else None,
    )


def _gaps(analysis: Analysis) -> Gaps | None:
    if not analysis.outcomes:
        return None
    data = analysis.data
    modelled = data.cohort.outcomes[analysis.outcomes].notna().any(axis="columns")
    missing = data.cohort.values.loc[modelled, data.predictors].isna()
    finals = [analysis.final(outcome) for outcome in analysis.outcomes]
    columns = {name for final in finals for model in final.models.values() for name in model.columns}
    network = finals[0].imputation
    assert network is not None  # a final model always has one
    return Gaps(
        cells=int(missing.sum().sum()),
        incomplete=int(missing.any(axis="columns").sum()),
        imputed_in=[name for name in data.external if analysis.external(name).isna().any(axis=None)],
        zeroed_in=[name for name in data.external if findings.zero_filled(analysis, name)],
        flagged=[data.label(name) for name in data.predictors if name + MISSING in columns],
        package=analysis.protocol.imputer,
        epochs=analysis.protocol.epochs,
        draws=len(network.masks[0]),
    )


def _validation(analysis: Analysis, outcome: str) -> Validation:
    plan = analysis.plans[outcome]
    comparison = analysis.comparison(outcome)
    scores = comparison.scores[comparison.main]
    measured = [metrics for target in comparison.scores for metrics in comparison.performance(target).values()]
    folds = "random"
    if by := analysis.study.validate_by:
        folds = "centre" if by.centre else "time"
    return Validation(
        outcome=analysis.study.event_label(outcome),
        targets=[target_name(analysis, target) for target in comparison.scores],
        scheme=scheme(analysis, outcome),
        folds=folds,
        rows=len(plan.cohort),
        scored=len(scores.scored),
        candidates=[analysis.candidates(outcome)[model] for model in comparison.models],
        final=findings.final_model_name(analysis, outcome),
        fixed=bool(comparison.fixed),
        corrected=not comparison.fixed and comparison.recommended != "prevalence",
        resamples=scores.bootstraps,
        shuffles=_shuffles(analysis, outcome),
        supported=findings.is_supported(analysis, outcome),
        size=sizes.hardest_size(analysis, outcome),
        measures={key for metrics in measured for key, metric in metrics.items() if metric is not None},
        slopes=_slopes(analysis, outcome),
        censoring=_censoring(analysis, comparison.main),
        competing=_competing(analysis, outcome),
        timed=plan.sample.years is not None,
    )


def _shuffles(analysis: Analysis, outcome: str) -> Shuffles | None:
    test = analysis.permutation_test(outcome)
    if not test:
        return None
    others = [model for model in analysis.comparison(outcome).models if model not in (*test.models, "prevalence")]
    return Shuffles(
        count=len(test.shuffled),
        rows=test.patients,
        refitted=[model_name(analysis, model) for model in test.models],
        left_out=[model_name(analysis, model) for model in others],
    )


def _slopes(analysis: Analysis, outcome: str) -> dict[str, str]:
    slopes = {}
    for target, scores in analysis.comparison(outcome).scores.items():
        if any(metrics["calibration_slope"] for metrics in scores.performance.values()):
            truth = scores.truth
            by_cox = isinstance(truth, CensoredTruth) and truth.has_cox_slope
            slopes[target_name(analysis, target)] = "Cox" if by_cox else "logistic"
    return slopes


def _censoring(analysis: Analysis, longest: Target) -> str | None:
    truth = analysis.plans[longest.outcome].sample.truth(longest)
    if not isinstance(truth, CensoredTruth) or truth.weight.all():
        return None
    return "weight" if truth.weighted else "drop"


def _competing(analysis: Analysis, outcome: str) -> str | None:
    plan = analysis.plans[outcome]
    if (plan.sample.y == 2).any():
        return "no event"
    if (plan.cohort.outcomes[outcome] == 2).any():
        return "censoring"
    return None


def _petil(analysis: Analysis) -> Petil | None:
    if "outcome" not in analysis.outcomes or "petil" not in analysis.comparison("outcome").models:
        return None
    pipeline, train = analysis.fitted()
    most_rows = pipeline["svm"].estimator_.max_rows
    return Petil(
        pipeline=pipeline,
        trained_on=len(train.y),
        tested_on=len(analysis.split.test),
        fixed_split=bool(analysis.cohort.private["fixed_test"].any()),
        sampled_to=most_rows if len(analysis.cohort) > most_rows else None,
    )


def _built(analysis: Analysis, name: str) -> Any:
    for outcome in analysis.outcomes:
        if name in analysis.final(outcome).models:
            return analysis.candidates(outcome)[name].build(analysis.plans[outcome].sample)
    return None


def _ratios(analysis: Analysis) -> Ratios:
    models = [model for model in models_to_table(analysis) if model.can_fit(model.rows)]
    timed = [model for model in models if model.response.timed]
    imputations = {}
    for outcome in analysis.plans:
        own = [model for model in models if model.response.outcome == outcome]
        if any(model.has_gaps for model in own):
            imputations[analysis.study.event_label(outcome)] = (gaps.imputations(own), own[0].response.timed)
    return Ratios(
        logistic=len(timed) < len(models),
        cox=bool(timed),
        by_cause=any(model.response.competitor for model in timed),
        landmark=analysis.study.landmark if any(model.starts_at_landmark for model in timed) else None,
        splines=any(term.form == "spline" for model in models for term in model.terms),
        categories=any(map(_has_indicators, models)),
        linearity_tested=any(map(_tests_linearity, models)),
        imputations=imputations,
        extensions=[_extension(analysis, extension, models) for extension in added.extensions(analysis)],
    )


def _has_indicators(model: Model) -> bool:
    return any(term.form == "plain" and model.values[term.variable].dtype == "category" for term in model.terms)


def _tests_linearity(model: Model) -> bool:
    return any(linearity.with_spline(model, term) for term in linearity.straight_terms(model))


def _extension(analysis: Analysis, extension: added.Extension, models: list[Model]) -> tuple[str, str, bool, bool]:
    fitted = {model.name for model in models if model.response.outcome == extension.outcome}
    names = {extension.smaller.name, extension.larger.name}
    scored = extension.outcome in analysis.outcomes and names <= set(analysis.comparison(extension.outcome).models)
    smaller = own_label(analysis.data, extension.smaller)
    larger = own_label(analysis.data, extension.larger)
    return smaller, larger, names <= fitted, scored


def _external(analysis: Analysis) -> dict[str, tuple[str, bool]]:
    if not analysis.outcomes:
        return {}
    found = {}
    for name, cohort in analysis.data.external.items():
        scored = any(not analysis.why_not_scored(name, target) for target in analysis.targets)
        found[name] = (headcount(cohort), scored)
    return found
