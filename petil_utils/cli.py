"""The ``petil`` command. Each subcommand imports what it needs, so that the others start at once."""

from __future__ import annotations

import argparse
import io
import os
import shlex
import sys
import warnings
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

from .errors import InputError

STUDY = "a YAML file, or one of: demo-til, demo-cystectomy, moffitt, moffitt-published, tcga-blca"


def run(args: argparse.Namespace) -> int:
    from joblib import cpu_count

    from .runner.batch import members, run_batch
    from .runner.execute import NotebookError
    from .runner.run import Options, run_study
    from .work import cluster

    if args.jobs is not None and args.jobs < 1:
        raise InputError("--jobs must be 1 or more.")
    if args.scheduler:
        with cluster(args.scheduler) as workers:
            print(f"Using {workers} Dask worker(s) at {args.scheduler}.", file=sys.stderr)
    options, out = Options(args.jobs or cpu_count(), args.scheduler, args.notebooks), args.out
    if len(args.study) > 1 or args.sweep or args.by:
        status = run_batch(members(args.study, args.set, args.sweep, args.by), out, options)
        print(f"Comparison: {(out or Path('reports')) / 'index.html'}")
        return status
    out = out or Path("reports", Path(args.study[0]).stem)
    try:
        run_study(args.study[0], args.set, out, options)
    except NotebookError as error:
        print(error, file=sys.stderr)
        return 1
    print(f"Report: {out / 'index.html'}\nModel and patient-level files, not for sharing: {out}.private")
    return 0


def init(args: argparse.Namespace) -> int:
    from .cohort.starter import write_study
    from .cohort.wanted import Wanted
    from .runner.notebooks import copy_notebooks

    out = args.out or Path(args.table.stem + ".yml")
    if args.notebooks and any(args.notebooks.glob("*.ipynb")):
        raise InputError(f"{args.notebooks} already holds notebooks. Choose another folder.")
    wanted = Wanted(**{field.name: getattr(args, field.name) for field in fields(Wanted)})
    print(write_study(args.table, out, args.set, wanted))
    if args.notebooks:
        copy_notebooks(args.notebooks)
    command = ["petil", "run", str(out), *(["--notebooks", str(args.notebooks)] if args.notebooks else [])]
    print(f"Read it over, then: {shlex.join(command)}")
    return 0


def check(args: argparse.Namespace) -> int:
    from .cohort.load import load_data
    from .report import plan
    from .report.words import count, duration
    from .stats.censoring import why_not_estimable
    from .study import load_study

    data, jobs = load_data(load_study(args.study, args.set)), os.cpu_count() or 1
    print(f"{args.study} is ready, with {count(len(data.predictors), 'predictor')}.")
    for step, n in data.flow:
        print(f"  {n:>7,}  {step}")
    for caution in data.cautions:
        print(f"Caution: {caution}")
    for name, reason in data.unused.items():
        print(f"Not modelled: '{name}' {reason}.")
    for name in data.study.endpoints:
        time, status = data.cohort.outcomes[[f"{name}_years", name]].dropna().to_numpy().T
        for years in data.study.horizons:
            if why := why_not_estimable(time, status, years):
                print(f"Not estimable: {name} by {count(years, 'year')}, for {why}.")
    for setting, (usual, lowered) in data.lowered.items():
        print(f"For a cohort of this size, {setting} is {lowered} and not {usual}.")
    notebooks = plan.notebooks(data.study)
    print("Notebooks that will run:", ", ".join(path.stem for path in notebooks.values()))
    print(f"Time on {count(jobs, 'core')}: about {duration(sum(plan.seconds(c, data, jobs) for c in notebooks))}.")
    return 0


def predict(args: argparse.Namespace) -> int:
    from .models.saved import load_model
    from .report import predict, risk_files

    model = load_model(args.model)
    risk_files.refuse_to_overwrite(args.out, args.table, model.id)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        risks = predict.predict(model, args.table, args.use, args.set)
    risk_files.write_csv(risks, args.out)
    for warning in caught:
        print(warning.message, file=sys.stderr)
    used = " and ".join(args.use if args.use in part.models else part.default for part in model.parts)
    imputed, unusual = ((risks[flag] != "").sum() for flag in ("imputed", "out_of_range"))
    print(
        f"{args.out}: {len(risks):,} patients, by '{used}'; {imputed:,} with imputed values, {unusual:,} out of range."
    )
    for note in filter(None, [model.caution, model.simulated and "This model was fitted to simulated data."]):
        print(note, file=sys.stderr)
    return 0


def parser() -> argparse.ArgumentParser:
    main = argparse.ArgumentParser(prog="petil", description="Prediction and survival reports from one study file.")
    commands = main.add_subparsers(required=True, metavar="COMMAND")
    study_setting, file_setting = ("override the study file, such as seed=7", "how to read TABLE, such as sheet=Data")
    sub = {}
    for function, summary, setting in (
        (run, "run the notebooks and write the report", study_setting),
        (init, "write a study file for a table", file_setting),
        (check, "list a study's problems, or what will run", study_setting),
        (predict, "give risks for new patients", file_setting),
    ):
        sub[function.__name__] = command = commands.add_parser(function.__name__, help=summary, description=summary)
        command.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help=setting)
        command.set_defaults(function=function)

    add = sub["run"].add_argument
    add("study", nargs="+", metavar="STUDY", help=STUDY)
    add("--out", type=Path, metavar="DIR", help="default: reports/<study>")
    add("--jobs", type=int, metavar="N", help="worker processes (default: all cores)")
    add("--scheduler", metavar="ADDRESS", help="send the fitting, and so patient data, to this Dask scheduler")
    add("--sweep", action="append", default=[], metavar="KEY=A,B", help="one run for each value")
    add("--by", metavar="COLUMN", help="one run for each value of a column")
    add("--notebooks", type=Path, metavar="DIR", help="use your edited copies of the notebooks")
    add = sub["init"].add_argument
    add("table", type=Path, metavar="TABLE", help="CSV, TSV, Excel, Parquet, SPSS, Stata or SAS")
    add("--outcome", metavar="COL", help="the binary outcome")
    add("--positive", metavar="VALUE", help="the value that means the outcome, or the event, happened")
    add("--time", metavar="COL", help="follow-up time")
    add("--start", metavar="COL", help="the date on which follow-up began, where --time is the date of its end")
    add("--event", metavar="COL", help="death or recurrence, at the end of that time")
    add("--event-positive", metavar="VALUE", help="as --positive, for --event when there is an --outcome too")
    add("--unit", choices=["days", "weeks", "months", "years"], help="of --time, where its name does not say")
    add("--out", type=Path, metavar="STUDY.yml", help="default: the table's name, in this folder")
    add("--notebooks", type=Path, metavar="DIR", help="also copy the notebooks here, for editing")
    sub["check"].add_argument("study", metavar="STUDY", help=STUDY)
    add = sub["predict"].add_argument
    add("model", type=Path, metavar="MODEL", help="model.petil, from a run's .private folder")
    add("table", type=Path, metavar="TABLE", help="the new patients")
    add("--out", type=Path, required=True, metavar="RISKS.csv")
    add("--model", dest="use", metavar="NAME", help="such as petil or logistic (default: the recommended one)")
    return main


def main(argv: Sequence[str] | None = None) -> int:
    args = parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a label may not fit the terminal's encoding
    try:
        return args.function(args)
    except InputError as error:
        print(error, file=sys.stderr)
        if args.function in (init, predict) and "file's settings" in str(error):
            print("Give such a setting here as --set KEY=VALUE.", file=sys.stderr)
        elif args.function is predict and "`missing" in str(error):
            print("To treat a value as missing here, add --set missing=VALUE.", file=sys.stderr)
        return 2
    except MemoryError:
        print("There is not enough memory. Close other programs, or keep only the columns you need.", file=sys.stderr)
        return 1
    except OSError as error:
        print(f"Cannot use {error.filename or 'a file'}: {error.strerror or error}.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("Stopped. Running it again will resume.", file=sys.stderr)
        return 130
