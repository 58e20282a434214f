"""The ``petil`` command. Each subcommand imports what it needs, so that the others start at once."""

import argparse
import gc
import io
import shlex
import sys
import warnings
from collections.abc import Callable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from . import workers
from .errors import InputError, NotebookError

STUDY = "a YAML file, or one of: demo-til, demo-cystectomy, moffitt, moffitt-published, stratos, tcga-blca"
STUDY_SETTING = "override the study file, such as seed=7"
FILE_SETTING = "how to read TABLE, such as sheet=Data"
CODING_SETTING = f"{FILE_SETTING} or variables.age=age_years"
MODEL = "model.petil, from a report's folder or its .private one"


def _start_workers(args: argparse.Namespace) -> int:
    """Start this machine's workers, unless a cluster is to do the work, and give their number."""
    from joblib import cpu_count

    if args.jobs is not None and args.jobs < 1:
        raise InputError("--jobs must be 1 or more.")
    jobs = args.jobs or cpu_count()
    if not getattr(args, "scheduler", None):
        workers.start_with("petil_utils.runner.report", jobs)
    return jobs


def run(args: argparse.Namespace) -> int:
    jobs = _start_workers(args)

    from .cluster import cluster
    from .runner.batch import members, run_batch
    from .runner.chapters import Options
    from .runner.run import run_study

    if args.scheduler:
        with cluster(args.scheduler) as client:
            print(f"Using {len(client.nthreads())} Dask worker(s) at {args.scheduler}.", file=sys.stderr)
    options = Options(jobs, args.scheduler, args.notebooks)
    if len(args.study) > 1 or args.sweep or args.by:
        status = run_batch(members(args.study, args.set, args.sweep, args.by), args.out, options)
        print(f"Comparison: {(args.out or Path('reports')) / 'index.html'}")
        return status

    (study,) = args.study
    out = args.out or Path("reports", Path(study).stem)
    run_study(study, args.set, out, options)
    print(f"Report: {out / 'index.html'}\nModel and patient-level files, not for sharing: {out}.private")
    return 0


def init(args: argparse.Namespace) -> int:
    from .cohort.starter import write_study
    from .cohort.wanted import Wanted
    from .runner.notebooks import copy_notebooks

    out = args.out or Path(args.table.stem + ".yml")
    command = ["petil", "run", str(out)]
    if args.notebooks and any(args.notebooks.glob("*.ipynb")):
        raise InputError(f"{args.notebooks} already holds notebooks. Choose another folder.")
    wanted = Wanted(**{field.name: getattr(args, field.name) for field in fields(Wanted)})
    print(write_study(args.table, out, args.set, wanted))
    if args.notebooks:
        copy_notebooks(args.notebooks)
        command += ["--notebooks", str(args.notebooks)]
    print(f"Read it over, then: {shlex.join(command)}")
    return 0


def check(args: argparse.Namespace) -> int:
    from .cohort.load import load_data
    from .models import midaspy
    from .report.chapters import notebooks_for
    from .report.words import count
    from .study import load_study
    from .validation.plan import lowered_in_use, make_plans

    data = load_data(load_study(args.study, args.set))
    plans = make_plans(data)
    if data.protocol.imputer == "midaspy":
        midaspy.own_python()
    print(f"{args.study} is ready, with {count(len(data.predictors), 'predictor')}.")
    for step, rows in data.flow:
        print(f"  {rows:>7,}  {step}")
    for name, cohort in data.external.items():
        recorded = [outcome for outcome in plans if cohort.outcomes[outcome].notna().any()]
        print(f"  {len(cohort):>7,}  {name}, which records: {', '.join(recorded) or 'no outcome'}")
    for caution in data.cautions:
        print(f"Caution: {caution}")
    for name, reason in data.unused.items():
        print(f"Not modelled: '{name}' {reason}.")
    for outcome, plan in plans.items():
        for target, reason in plan.obstacles.items():
            print(f"Not estimable: {outcome} by {count(target.years or 0, 'year')}, for {reason}.")
        if plan.targets:
            names = ", ".join(candidate.name for candidate in plan.candidates)
            print(f"Candidates for {outcome}, in {count(len(plan.folds), 'fold')}: {names}")
    for setting, (usual, lowered) in lowered_in_use(data, plans).items():
        print(f"For a cohort of this size, {setting} is {lowered} and not {usual}.")
    print("Notebooks that will run:", ", ".join(path.stem for path in notebooks_for(data.study).values()))
    return 0


def predict(args: argparse.Namespace) -> int:
    from .models.saved import load_model
    from .report import meanings, predict, risk_files
    from .travel import models_used

    model = load_model(args.model)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        risks = predict.predict(model, args.table, args.use, args.set, args.outcome, args.contributions)
    risk_files.refuse_to_overwrite(args.out, args.table, risks, model.variables)
    risk_files.write_csv(risks, args.out)

    used = models_used(model, args.use, args.outcome)
    by = ", ".join(f"'{name}' for {outcome}" for outcome, name in used.items())
    imputed = (risks["imputed"] != "").sum()
    unusual = (risks["out_of_range"] != "").sum()
    print(f"{args.out}: {len(risks):,} patients, by {by}; {imputed:,} with imputed values, {unusual:,} out of range.")
    for warning in caught:
        print(warning.message, file=sys.stderr)
    for caution in meanings.cautions(model, used):
        print(caution, file=sys.stderr)
    if model.simulated:
        print("This model was fitted to simulated data.", file=sys.stderr)
    return 0


def validate(args: argparse.Namespace) -> int:
    jobs = _start_workers(args)

    from .runner.validate import validate_model

    choices = {"model": args.use, "only": args.outcome}
    settings = [*args.set, *(f"{key}={value}" for key, value in choices.items() if value)]
    validate_model(args.model, args.table, args.out, settings, args.update, jobs)
    print(f"Report: {args.out / 'index.html'}\nPatient-level files, not for sharing: {args.out}.private")
    if args.update:
        print(f"The model to use here: {Path(f'{args.out}.private', 'model.petil')}")
    return 0


def _command(commands: Any, function: Callable[..., int], summary: str, setting: str) -> Callable[..., Any]:
    """Add a subcommand, and return the function that adds its arguments."""
    command = commands.add_parser(function.__name__, help=summary, description=summary)
    command.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help=setting)
    command.set_defaults(function=function)
    return command.add_argument


def parser() -> argparse.ArgumentParser:
    main = argparse.ArgumentParser(prog="petil", description="Prediction and survival reports from one study file.")
    commands = main.add_subparsers(required=True, metavar="COMMAND")

    add = _command(commands, run, "run the notebooks and write the report", STUDY_SETTING)
    add("study", nargs="+", metavar="STUDY", help=STUDY)
    add("--out", type=Path, metavar="DIR", help="default: reports/<study>")
    add("--jobs", type=int, metavar="N", help="worker processes (default: all cores)")
    add("--scheduler", metavar="ADDRESS", help="send the fitting, and so patient data, to this Dask scheduler")
    add("--sweep", action="append", default=[], metavar="KEY=A,B", help="one run for each value")
    add("--by", metavar="COLUMN", help="one run for each value of a column")
    add("--notebooks", type=Path, metavar="DIR", help="use your edited copies of the notebooks")

    add = _command(commands, init, "write a study file for a table", FILE_SETTING)
    add("table", type=Path, metavar="TABLE", help="CSV, TSV, Excel, Parquet, SPSS, Stata or SAS")
    add("--outcome", metavar="COL", help="the binary outcome")
    add("--positive", metavar="VALUE", help="the value that means the outcome, or the event, happened")
    add("--time", metavar="COL", help="follow-up time, or the date on which it ended")
    add("--start", metavar="COL", help="the date on which follow-up began, where times are dates")
    add("--event", metavar="COL", help="death or another event, at the end of that time")
    add("--event-positive", metavar="VALUE", help="as --positive, for --event when there is an --outcome too")
    add("--competing", action="append", default=[], metavar="VALUE", help="a value that means a competing event")
    add("--recurrence", metavar="COL", help="recurrence, with which any death in --event competes")
    add("--recurrence-time", metavar="COL", help="follow-up time for --recurrence")
    add("--recurrence-positive", metavar="VALUE", help="as --positive, for --recurrence")
    add("--unit", choices=["days", "weeks", "months", "years"], help="of the times, where their names do not say")
    add("--out", type=Path, metavar="STUDY.yml", help="default: the table's name, in this folder")
    add("--notebooks", type=Path, metavar="DIR", help="also copy the notebooks here, for editing")

    add = _command(commands, check, "list a study's problems, or what will run", STUDY_SETTING)
    add("study", metavar="STUDY", help=STUDY)

    add = _command(commands, predict, "give risks for new patients", CODING_SETTING)
    add("model", type=Path, metavar="MODEL", help=MODEL)
    add("table", type=Path, metavar="TABLE", help="the new patients")
    add("--out", type=Path, required=True, metavar="RISKS.csv")
    add("--model", dest="use", metavar="NAME", help="any candidate that ran, such as cox (default: the final model)")
    add("--outcome", metavar="NAME", help="only this one: outcome, death or recurrence (default: all)")
    add("--contributions", action="store_true", help="add what each predictor does to each patient's risk")

    add = _command(commands, validate, "report how a saved model does in your own patients", CODING_SETTING)
    add("model", type=Path, metavar="MODEL", help=MODEL)
    add("table", type=Path, metavar="TABLE", help="your patients, with their outcomes")
    add("--out", type=Path, required=True, metavar="DIR")
    add("--update", action="store_true", help="also compare ways to update it, and save one in DIR.private")
    add("--model", dest="use", metavar="NAME", help="any candidate in the file (default: the final model)")
    add("--outcome", metavar="NAME", help="only this one: outcome, death or recurrence (default: all)")
    add("--jobs", type=int, metavar="N", help="worker processes (default: all cores)")
    return main


def _advice(args: argparse.Namespace, message: str) -> str | None:
    """Messages speak of the study file, which these commands do not have."""
    if args.function in (init, predict) and "file's settings" in message:
        return "Give such a setting here as --set KEY=VALUE."
    if args.function is validate and "`" in message:
        return (
            "Here there is no study file. Use --set, as in outcome.positive=Yes, variables.age=age_years or "
            "'variables.stage.levels={I: 1, II: 2}'."
        )
    if args.function is predict and "`missing" in message:
        return "To treat a value as missing here, add --set missing=VALUE."
    if args.function is init and "`competing`" in message:
        return "A competing event can also be given to init, as --competing VALUE."
    return None


def main(argv: Sequence[str] | None = None) -> int:
    args = parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a label may not fit the terminal's encoding
    try:
        return args.function(args)
    except InputError as error:
        print(error, file=sys.stderr)
        if advice := _advice(args, str(error)):
            print(advice, file=sys.stderr)
        return 2
    except NotebookError as error:
        print(error, file=sys.stderr)
        return 1
    except MemoryError:
        print("There is not enough memory. Close other programs, or keep only the columns you need.", file=sys.stderr)
        return 1
    except OSError as error:
        print(f"Cannot use {error.filename or 'a file'}: {error.strerror or error}.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("Stopped. Running it again will resume.", file=sys.stderr)
        return 130


def command() -> int:
    """``main``, in a process that does nothing else."""
    workers.tune_process()
    try:
        return main()
    finally:
        workers.stop()
        gc.freeze()  # Python then leaves without sweeping its memory
