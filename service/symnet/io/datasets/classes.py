"""The sets in the directory of one class, with their names and groups."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from symnet.data.contents import Layout
from symnet.io.datasets.entries import Entry, normalize_text
from symnet.io.interpret.arrays import load_source
from symnet.io.interpret.batches import may_hold_arrays
from symnet.io.interpret.directories import (
    TEXT_FORMATS,
    get_format,
    is_auxiliary,
    is_data,
    is_still,
    is_video,
    list_sets,
    partition_entries,
)
from symnet.io.interpret.files import exclude_masks, find_set
from symnet.io.interpret.stacks import (
    TIME_SMOOTHNESS,
    compute_pose_score,
    holds_frames,
    holds_sets_of_frames,
)
from symnet.io.paths import split_path
from symnet.io.raw.stack import Stack
from symnet.io.sources import Directory, Source
from symnet.limits import ReadContext
from symnet.messages import INPUT_ERRORS

SUFFIX = re.compile(r"(\.tar)?\.[a-z][a-z\d]{0,4}(?=(\[\d+\])?$)", re.I)
ANNOTATION_NAME = re.compile(r"(.*)\.(txt|json)$", re.I)


@dataclass
class ClassScanner:
    layout: Layout | None
    read_context: ReadContext
    unused: list[Source] = field(default_factory=list)
    """The files and directories that belong to no set."""

    def list_entries(self, directory: Directory) -> list[Entry]:
        """The sets of one class. A directory in it that is not a set is a group of sets."""
        groups: dict[Source, str | None] = {}
        stills: list[Source] = []
        children = directory.list_entries()
        for child in children:
            if len(children) > 1 and is_auxiliary(child):
                self.unused.append(child)
            elif isinstance(child, Directory):
                # An empty directory stays a set, so that reading reports it.
                sets = self._list_nested_sets(child) or [child]
                group = None if sets == [child] else normalize_text(child.base_name)
                groups |= dict.fromkeys(sets, group)
            elif is_still(child, self.read_context):
                stills.append(child)
            elif is_data(child):
                groups[child] = None
            else:
                self.unused.append(child)
        photos, unused = _select_photos(stills, list(groups))
        groups = {s: group for s, group in groups.items() if s not in unused}
        groups |= dict.fromkeys(photos)
        self.unused += [child for child in children if child in unused] if groups else [directory]
        parts = self._split_arrays(list(groups))
        groups = {part: group for source, group in groups.items() for part in parts[source]}
        names, label = _make_names(directory, list(groups)), normalize_text(directory.base_name)
        return [
            Entry(name, label, group, source)
            for name, (source, group) in zip(names, groups.items(), strict=True)
        ]

    def _list_nested_sets(self, directory: Directory) -> list[Source]:
        sets, unused = list_sets(directory, self.read_context)
        if sets == [directory]:
            # One overview image above directories of frames would otherwise hide them unnoticed.
            unused = [child for child in partition_entries(directory)[1] if not is_auxiliary(child)]
        elif any(map(is_video, sets)):  # Beside a video, a table holds its times or annotations.
            unused += [source for source in sets if get_format(source).name in TEXT_FORMATS]
        self.unused += unused
        return [source for source in sets if source not in unused]

    def _split_arrays(self, sources: Sequence[Source]) -> dict[Source, Sequence[Source]]:
        """For each source, the many sets in its array, or else the source itself."""
        unsplit: dict[Source, Sequence[Source]] = {source: [source] for source in sources}
        parts, pose_scores = dict(unsplit), []
        for source in filter(may_hold_arrays, sources):
            with suppress(*INPUT_ERRORS):  # Reading reports it, together with all other errors.
                raw, _ = find_set(source, self.read_context, preview=True)
                raw = load_source(raw, self.read_context) if may_hold_arrays(raw) else raw
                if isinstance(raw, Stack):
                    pose_scores.append(compute_pose_score(raw))
                    if holds_sets_of_frames(raw) or self.layout or not holds_frames(raw):
                        parts[source] = replace(raw, name=source.name).split_items()
        # One array may hold trials that repeat closely, and one skeleton may move fast: all vote.
        are_poses = len(pose_scores) > 1 and np.median(pose_scores) > TIME_SMOOTHNESS
        return unsplit if are_poses and not self.layout else parts


def _select_photos(
    stills: Sequence[Source], sets: Sequence[Source]
) -> tuple[list[Source], set[Source]]:
    """Which images directly in a class are sets of one frame, and the files that accompany sets.

    Those are masks, a plot or a cover named after its set, one overview image, a photo's
    annotations, and whichever are fewer: photos or recordings.
    """
    if not stills:
        return [], set()
    stems = {SUFFIX.sub("", s.name) for s in stills if not s.name.lower().endswith(".png")}
    unused = {s for s in sets if (match := ANNOTATION_NAME.match(s.name)) and match[1] in stems}
    sets = [source for source in sets if source not in unused]
    stems = {SUFFIX.sub("", source.name) for source in sets}
    photos = [still for still in exclude_masks(stills) if SUFFIX.sub("", still.name) not in stems]
    recordings = [s for s in sets if get_format(s).category in ("table", "audio")]
    if sets and len(photos) <= max(1, len(recordings)):
        return [], unused.union(stills)
    return photos, unused.union(recordings, stills).difference(photos)


def _make_names(directory: Directory, sources: Sequence[Source]) -> list[str]:
    """Each set's stem. Where stems collide, its path within the class, and then its suffix too."""
    candidates = []
    for source in sources:
        path = split_path(source.name.removeprefix(directory.name))
        stem = path[-1] if isinstance(source, Directory) else SUFFIX.sub("", path[-1])
        stem = re.sub(r"\[(\d+)\]$", r"-\1", stem)
        candidates.append([normalize_text("-".join(p)) for p in ([stem], [*path[:-1], stem], path)])
    counts = [Counter(forms) for forms in zip(*candidates, strict=True)]
    names: dict[str, None] = {}
    for forms in candidates:
        name = next((f for f, count in zip(forms, counts, strict=True) if count[f] == 1), forms[-1])
        while name in names:
            name += "+"
        names[name] = None
    return list(names)
