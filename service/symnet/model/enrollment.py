"""Adding, removing and moving gallery sets. The encoders stay; the rest is refitted."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

import numpy as np

from symnet.data.contents import Content, InputSpec, Matrix, Role, TimeSeries
from symnet.descriptors.base import collect_frame_specs
from symnet.errors import ConflictError, NotFoundError, UnusableInputError
from symnet.io import Source, read_set
from symnet.io.threads import map_threaded
from symnet.limits import DEFAULT_CONTEXT, ReadContext
from symnet.messages import format_count
from symnet.model.copies import link_copies
from symnet.model.encoder import EncodedSets
from symnet.model.mirroring import check_mirroring
from symnet.model.model import GalleryEntry, Model, make_labels
from symnet.model.names import choose_name, hash_key, normalize_name, validate_name

WINDOW_SUFFIX = re.compile(r"@\d+-\d+$")


def add_sets(
    model: Model,
    label: str,
    sources: Sequence[Source],
    name: str | None = None,
    role: Role | None = None,
    read_context: ReadContext = DEFAULT_CONTEXT,
    group: str | None = None,
) -> Model:
    """The model with more sets, last in `entries`, in a new or known class.

    A given `name` must be free. Otherwise each set is named after its file, numbered if need be.
    A model of windows takes a long recording as its windows, `NAME@START-END`, in one group.
    """
    label = validate_name(label, "label")
    group = None if group is None else validate_name(group, "group")
    fold_group = next((e.fold_group for e in model.entries if group and e.group == group), None)
    used_names = {entry.name for entry in model.entries if entry.label == label}
    used_names |= {WINDOW_SUFFIX.sub("", used) for used in used_names}
    entries, encoded = list(model.entries), []
    for source in sources:
        read_context.check()
        stem = PurePosixPath(source.name).stem.removesuffix(".tar")
        chosen = choose_name(stem, used_names) if name is None else validate_name(name, "set name")
        if chosen in used_names:
            raise ConflictError(
                f"The class {label} already has a set named {chosen}. "
                "Delete that first, or choose another name."
            )
        used_names.add(chosen)
        content = read_gallery_set(model, source, role, read_context)
        windows = _cut_windows(chosen, content, model.input_spec)
        read_context.limits.check_sets(source.name, len(windows))
        set_group = group or (f"{label}/{chosen}" if windows else None)
        for set_name, part in (windows or {chosen: content}).items():
            read_context.check()
            entry = GalleryEntry(set_name, label, set_group, enrolled=True, fold_group=fold_group)
            entries.append(entry)
            encoded.append(encode_content(model, part))
    galleries = [
        EncodedSets.concatenate([pipeline.gallery, *sets])
        for pipeline, *sets in zip(model.pipelines, *encoded, strict=True)
    ]
    added = galleries[0][np.arange(len(model.entries), len(entries))]
    check_mirroring(model, label, sources, added, read_context)
    entries = link_copies(model, entries, added.embeddings)
    change = f"Enrolled {format_count(len(encoded), 'set')} in {label}"
    return _refit_model(model, entries, galleries, change, read_context.thread_count)


def remove_sets(model: Model, label: str, name: str | None = None) -> Model:
    """The model without one set or, with no `name`, without a whole class."""
    removed = find_entries(model, label, name)
    keys = {entry.key for entry in removed}
    kept = np.flatnonzero([entry.key not in keys for entry in model.entries])
    deleted = [entry.origin or hash_key(*entry.key) for entry in removed if not entry.enrolled]
    return _refit_model(
        replace(model, deleted=(*model.deleted, *deleted)),
        [model.entries[index] for index in kept],
        [pipeline.gallery[kept] for pipeline in model.pipelines],
        f"Removed the class {label}" if name is None else f"Removed {label}/{name}",
    )


def move_set(model: Model, label: str, name: str, new_label: str) -> Model:
    """The model with one set in another class, at its index. A name that is taken is numbered."""
    entry, new_label = find_entries(model, label, name)[0], validate_name(new_label, "label")
    if new_label == entry.label:
        return model
    used_names = {other.name for other in model.entries if other.label == new_label}
    new_name = choose_name(entry.name, used_names) if entry.name in used_names else entry.name
    origin = entry.origin or hash_key(*entry.key)
    is_moved = not entry.enrolled and origin[0] != hash_key(new_label)[0]
    moved = replace(entry, label=new_label, name=new_name, origin=origin if is_moved else None)
    return _refit_model(
        model,
        [moved if other is entry else other for other in model.entries],
        [pipeline.gallery for pipeline in model.pipelines],
        f"Moved {label}/{name} to {new_label}",
    )


def find_entries(model: Model, label: str, name: str | None = None) -> list[GalleryEntry]:
    """The sets of a class, or the one among them with a name."""
    label, name = normalize_name(label), name and normalize_name(name)
    if not (found := [entry for entry in model.entries if entry.label == label]):
        raise NotFoundError("The model has no class with this label. Its summary lists them.")
    if name is not None and not (found := [entry for entry in found if entry.name == name]):
        raise NotFoundError("The class has no set with this name. List its sets to see them.")
    return found


def read_gallery_set(
    model: Model, source: Source, role: Role | None, read_context: ReadContext
) -> Content:
    """Decode a set for every pipeline of the model."""
    content = read_set(
        source, model.input_spec, collect_frame_specs(model.descriptors), role, read_context
    )
    if isinstance(content, Matrix) and not model.pipeline.recipe.accepts_matrix:
        raise UnusableInputError(
            f"A matrix cannot feed this model's {', '.join(model.pipeline.encoder.branches)} "
            "descriptor. Enroll the frames or the recording that it came from."
        )
    return content


def encode_content(model: Model, content: Content) -> list[EncodedSets]:
    """One set under each pipeline of the model."""
    encoded = [pipeline.encoder.encode([content]) for pipeline in model.pipelines]
    for pipeline, probe in zip(model.pipelines, encoded, strict=True):
        # One frame has no covariance, which matters only if the main pipeline needs one.
        pipeline.check_probe(probe.diagnostics[0].tolist(), pipeline is model.pipeline)
    return encoded


def _cut_windows(name: str, content: Content, input_spec: InputSpec) -> dict[str, Content]:
    """The windows that vary, by name, if the model was trained on windows and two or more fit."""
    length, step = input_spec.length, input_spec.step
    if not isinstance(content, TimeSeries) or not step or input_spec.epoch_start is not None:
        return {}
    starts = range(0, len(content.values) - length + 1, step)
    parts = {f"{name}@{s}-{s + length}": content.values[s : s + length] for s in starts}
    return {
        part_name: TimeSeries(values, rate=content.rate)
        for part_name, values in parts.items()
        if len(parts) > 1 and (values != values[0]).any()
    }


def _refit_model(
    model: Model,
    entries: list[GalleryEntry],
    galleries: list[EncodedSets],
    change: str,
    thread_count: int = 1,
) -> Model:
    labels, enrolled = make_labels(entries), np.array([entry.enrolled for entry in entries])
    if len(labels.classes) < 2:
        raise ConflictError("A model needs two classes. Enroll another before emptying this one.")
    added_count = max(len(entries) - len(model.entries), 0)
    main, *plain = map_threaded(
        lambda index: model.pipelines[index].refit(galleries[index], labels, enrolled, added_count),
        range(len(galleries)),
        thread_count,
    )
    return replace(
        model,
        entries=tuple(entries),
        pipeline=main,
        covariance_pipeline=plain[0] if plain else None,
        version="",
        change=change,
    )
