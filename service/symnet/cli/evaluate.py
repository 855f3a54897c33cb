"""`symnet evaluate`."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, get_args

from typer import Option

from symnet.cli import options, output
from symnet.errors import SymNetError
from symnet.messages import format_count, format_duration
from symnet.parallel import use_cluster
from symnet.training.options import Method, TrainingOptions

DEFAULT_RANDOM_SPLIT_COUNT = 10
GENERIC_NAME = re.compile(r"train(ing)?|test(ing)?|val(idation)?|data(set)?", re.IGNORECASE)


def evaluate_methods(
    data: options.Data,
    test: Annotated[
        Path | None, Option(metavar="DATA", help="Train on all of DATA, and test on these sets.")
    ] = None,
    train_per_class: Annotated[
        int | None, Option(min=1, help="Random splits, training on this many sets a class.")
    ] = None,
    folds: Annotated[
        int | None, Option(min=2, help="Cross-validate. Five folds is the default protocol.")
    ] = None,
    repeats: Annotated[
        int | None, Option(min=1, help="Default: 10 random splits, or the folds once.")
    ] = None,
    seed: Annotated[int, Option(min=0, help="The first repeat's seed.")] = 0,
    method: Annotated[
        list[str] | None,
        Option(help=f"One of {', '.join(get_args(Method))}. Repeat it to compare methods."),
    ] = None,
    preset: options.PresetName = None,
    recipe: Annotated[
        list[Path] | None, Option(help="A TOML file with every setting. It may be repeated too.")
    ] = None,
    descriptor: options.DescriptorName = None,
    weights: options.Weights = None,
    labels: options.LabelsFile = None,
    test_labels: Annotated[
        Path | None, Option(help="One label for each set, when --test is one array.")
    ] = None,
    groups: options.Groups = None,
    columns: options.Columns = None,
    layout: options.TableLayout = None,
    rate: options.Rate = None,
    label_column: options.LabelColumn = None,
    event_column: options.EventColumn = None,
    window: options.Window = None,
    step: options.Step = None,
    epoch: options.Epoch = None,
    band: options.Band = None,
    skip_damaged: options.SkipDamaged = False,
    scheduler: options.Scheduler = None,
    report: Annotated[
        Path | None, Option(metavar="FILE.html", help="Also write a page with plots.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Measure methods on sets that they were not trained on."""
    options_by_name = _parse_methods(locals())
    from symnet.evaluation import protocols
    from symnet.evaluation.evaluator import run_protocol
    from symnet.evaluation.report import render_report
    from symnet.evaluation.summary import summarize_run
    from symnet.training.train import discover_sets, open_corpus, require_two_classes

    if sum(given is not None for given in (test, train_per_class, folds)) > 1:
        raise SymNetError("Choose one protocol: --test, --train-per-class or --folds.")
    if test and repeats:
        raise SymNetError("--test makes one split, with nothing to repeat. Drop --repeats.")
    if test_labels and not test:
        raise SymNetError("--test-labels names the sets of --test. Give both.")
    if report and (report.is_dir() or not report.parent.is_dir()):
        raise SymNetError(f"Cannot write {report}. Name a file in a directory that exists.")
    settings = next(iter(options_by_name.values()))
    group_source = options.parse_groups(groups)
    entries = discover_sets(data, settings, labels, group_source)
    tests = discover_sets(test, settings, test_labels, group_source) if test else []
    with use_cluster(scheduler):
        corpus = open_corpus(entries, settings, progress=output.show_progress, tests=tests)
        require_two_classes(entry.label for entry in corpus.entries)
        if test:
            protocol = protocols.make_holdout_protocol(corpus)
        elif train_per_class:
            repeats = repeats or DEFAULT_RANDOM_SPLIT_COUNT
            protocol = protocols.make_random_protocol(corpus, train_per_class, repeats, seed)
        else:
            protocol = protocols.make_fold_protocol(corpus, folds, repeats or 1, seed)
        runs = [
            run_protocol(name, method_options, protocol)
            for name, method_options in options_by_name.items()
        ]
        summaries = list(map(summarize_run, runs))
        skipped = list(map(output.format_for_terminal, corpus.list_errors()))
        messages = [*protocol.list_notes(), *(n for r in runs for s in r.splits for n in s.notes)]
        notes = list(dict.fromkeys(map(output.format_for_terminal, messages)))
        output.print_skipped(skipped)
        if as_json:
            about = {"protocol": protocol.description, "notes": notes, "skipped": skipped}
            output.print_json({**summaries[0], **about, "methods": summaries})
        else:
            sets = format_count(len(protocol.entries), "set")
            class_count = len(protocol.labels.classes)
            title = f"{sets} in {class_count} classes: {protocol.description}"
            output.print_result("\n\n".join([title, *_format_tables(summaries), *notes]))
        if report:
            page = render_report(_make_title(data), notes, skipped, runs)
            report.write_text(page, "utf-8", errors="replace")
            output.print_error(f"Wrote {report}.")


def _parse_methods(arguments: Mapping[str, Any]) -> dict[str, TrainingOptions]:
    """The options of each method and recipe, by name.

    An option goes to the plans that can take it. If none can, a plan rejects it.
    """
    paths, options_by_name = arguments["recipe"] or [], {}
    methods = arguments["method"] or ([] if paths else ["auto"])
    for name in methods:
        unused = ["preset"] if name == "auto" and set(methods) != {"auto"} else []
        changes = {"method": name, "recipe": None, **dict.fromkeys(unused)}
        options_by_name[name] = options.parse_training_options({**arguments, **changes})
    for path in paths:
        unused = ["preset", "descriptor", "weights"] if methods else []
        changes = {"method": "auto", "recipe": path, **dict.fromkeys(unused)}
        name = str(path) if path.stem in options_by_name else path.stem
        options_by_name[name] = options.parse_training_options({**arguments, **changes})
    return options_by_name


def _make_title(data: Path) -> str:
    """The end of the path, from the last name that says what the data is: `eth80/train`."""
    parts = data.resolve().parts[1:]
    specific = (i for i, part in enumerate(parts) if not GENERIC_NAME.fullmatch(Path(part).stem))
    return "/".join(parts[max(specific, default=0) :])


def _format_tables(summaries: list[dict[str, Any]]) -> list[str]:
    """The overall metrics, and the recall of each class, with a column for each method."""
    percent = output.format_percent
    totals = [
        {
            "": summary["method"],
            "Accuracy": percent(summary["accuracy"]),
            "  95% interval": " to ".join(map(percent, summary["interval"])),
            "  deviation of splits": percent(summary["deviation"]),
            "Balanced accuracy": percent(summary["balanced_accuracy"]),
            **{
                f"{title}, macro / micro": " / ".join(
                    percent(summary[average][title.lower()]) for average in ("macro", "micro")
                )
                for title in ("Precision", "Recall", "Specificity", "F1", "AUC")
            },
            "Training, a split": format_duration(summary["training_seconds"]),
            "Query, a set": format_duration(summary["query_seconds"]),
        }
        for summary in summaries
    ]
    recalls = [["Recall by class", *(summary["method"] for summary in summaries)]]
    for label in summaries[0]["by_class"]:
        recalls.append(
            [label, *(percent(s["by_class"].get(label, {}).get("recall")) for s in summaries)]
        )
    rows = [[title, *(column[title] for column in totals)] for title in totals[0]]
    return [output.format_table(rows), output.format_table(recalls)]
