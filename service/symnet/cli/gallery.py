"""`symnet enroll`, `remove`, `relabel` and `audit`. A running service takes each change up."""

from typing import Annotated

from typer import Argument, Option

from symnet.cli import options
from symnet.cli.output import describe_model, format_percent, format_table, print_json, print_result
from symnet.io import split_sets
from symnet.io.sources import make_path_source
from symnet.limits import ReadContext
from symnet.model import (
    GalleryEntry,
    Model,
    add_sets,
    audit_model,
    load_model,
    move_set,
    remove_sets,
    update_model,
)

Label = Annotated[str, Argument(metavar="LABEL", help="The set's class.")]
NewLabel = Annotated[str, Argument(metavar="NEW_LABEL", help="A new or a known class.")]


def enroll_sets(
    path: options.ModelPath,
    label: Annotated[str, Argument(metavar="LABEL", help="A new or a known class.")],
    inputs: options.Inputs,
    role: options.As = None,
    group: Annotated[str | None, Option(help="The subject that these sets share.")] = None,
) -> None:
    """Add sets to a model, all or none."""
    read_context, added = ReadContext(), list[GalleryEntry]()

    def add_inputs(old: Model) -> Model:
        sources = [
            source
            for each in inputs
            for source in split_sets(make_path_source(each), old.input_spec, role, read_context)
        ]
        new = add_sets(old, label, sources, None, role, read_context, group)
        added.extend(new.entries[len(old.entries) :])
        return new

    model = update_model(path, add_inputs)
    for entry in added:
        print_result(f"Enrolled {entry.label}/{entry.name}")
    print_result(describe_model(model))


def remove_class_or_set(
    path: options.ModelPath,
    label: Label,
    name: Annotated[str | None, Argument(metavar="[SET]", help="Default: the whole class.")] = None,
) -> None:
    """Remove a set, or a class, from a model."""
    model = update_model(path, lambda old: remove_sets(old, label, name))
    print_result(f"{model.change}\n{describe_model(model)}")


def relabel_set(
    path: options.ModelPath,
    label: Label,
    name: Annotated[str, Argument(metavar="SET", help="The set's name.")],
    new_label: NewLabel,
) -> None:
    """Move a set to another class."""
    model = update_model(path, lambda old: move_set(old, label, name, new_label))
    print_result(f"{model.change or 'The set is already in that class.'}\n{describe_model(model)}")


def print_audit(path: options.ModelPath, json: options.Json = False) -> None:
    """List the sets whose label is probably wrong, duplicates, and each class's recall."""
    audit = audit_model(load_model(path, load_resources=False))
    if json:
        print_json(audit)
        return
    classes, recalls = audit["confusion"]["classes"], [["Class", "Recall", "Taken for"]]
    for label, counts in zip(classes, audit["confusion"]["counts"], strict=True):
        errors = (f"{c} ({n})" for c, n in zip(classes, counts, strict=True) if n and c != label)
        recalls.append([label, format_percent(audit["recall"][label]), ", ".join(errors)])
    suspects = [
        [each["label"], each["name"], each["predicted"], format_percent(each["confidence"])]
        for each in audit["suspects"]
    ]
    if suspects:
        print_result(format_table([["Label", "Suspect set", "Predicted", "Confidence"], *suspects]))
        print_result("To move one: symnet relabel MODEL LABEL SET NEW_LABEL")
    else:
        print_result("No set that was left out is predicted as another class.")
    for cluster in audit["duplicates"]:
        print_result("Copies: " + ", ".join(f"{each['label']}/{each['name']}" for each in cluster))
    print_result("\n" + format_table(recalls))
