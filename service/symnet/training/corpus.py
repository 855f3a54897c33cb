"""The training sets, read in parallel and cached while they fit, with each set's errors."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from string.templatelib import Interpolation, Template
from typing import NamedTuple, Self

import numpy as np

from symnet.data.contents import Content, FrameSpec, InputSpec, SkippedEntry
from symnet.data.duplicates.detection import Links, find_links
from symnet.data.duplicates.fingerprints import FRAME_SPEC, Fingerprint, compute_fingerprint
from symnet.data.labels import Labels
from symnet.errors import Message, Parameter, SymNetError, UnreadableInputError
from symnet.io import Entry
from symnet.limits import DEFAULT_CONTEXT, MIB, ReadContext
from symnet.model.novelty import get_length
from symnet.parallel import Progress, apply_to_each, hide_progress, map_batches
from symnet.spd import Array
from symnet.training.set_reader import SetReader, StackReducer

FIT_SAMPLE_SIZE = 128


class SetRecord(NamedTuple):
    """What the first reading of a set found."""

    fingerprint: Fingerprint
    length: int | None
    skipped: tuple[SkippedEntry, ...]
    warnings: tuple[str, ...]


@dataclass
class Corpus:
    """Sets are known by their indices in `entries`. `select` gives a view of some of them."""

    entries: Sequence[Entry]
    input_spec: InputSpec
    skip_damaged: bool = False
    read_context: ReadContext = DEFAULT_CONTEXT
    progress: Progress = hide_progress
    sample_weights: Array | None = None
    known_overlaps: Array | None = None
    """For windows that were cut here, the pairs whose overlap their groups do not allow for."""
    test_count: int = 0
    """How many of the last entries are test sets."""
    notes: Sequence[Message] = ()
    """What happened before the sets existed, such as the choice of their window."""
    cache_bytes: int = 256 * MIB
    selection: Sequence[int] = ()
    records: dict[int, SetRecord] = field(default_factory=dict)
    links: Links | None = None
    _errors: dict[int, Message] = field(default_factory=dict)
    _contents: dict[int, Content] = field(default_factory=dict)

    @property
    def indices(self) -> Array:
        """The selected sets that have not failed, ascending."""
        selection = self.selection or range(len(self.entries))
        return np.array([index for index in selection if index not in self._errors], dtype=int)

    def select(self, indices: Iterable[int]) -> Self:
        """A view that shares the cache and the errors, and shows no progress."""
        return replace(self, selection=sorted(map(int, indices)), progress=hide_progress)

    def encode_labels(self, indices: Array) -> Labels:
        """With the groups that the user gave."""
        labels, groups = (
            [getattr(self.entries[i], a) for i in indices] for a in ("label", "group")
        )
        weights = 1.0 if self.sample_weights is None else self.sample_weights[indices]
        return Labels.encode(labels, groups, sample_weights=weights)

    def read_fit_sample(self) -> list[Content]:
        """Some tables or matrices, from which descriptors learn their units. Images need none."""
        indices, size = self.indices, FIT_SAMPLE_SIZE * (self.input_spec.kind != "images")
        sample = indices[self.encode_labels(indices).sample_indices(size)]
        return list(self.read(sample, (), _keep_content, "Measuring").values())

    def scan(self, prefetched: Sequence[FrameSpec] = ()) -> Links:
        """Read every set once, to find errors, copies and overlaps. Also caches `prefetched`."""
        if self.links is None:
            length = self.input_spec.length if self.known_overlaps is None else None
            specs = (FRAME_SPEC, *prefetched) if self.input_spec.kind == "images" else ()
            self.records |= self.read(self.indices, specs, partial(_make_record, length), "Reading")
            fingerprints = [self.records[index].fingerprint for index in self.indices]
            links = find_links(fingerprints, self.encode_labels(self.indices).targets)
            known = self.known_overlaps
            overlaps = self.indices[links.overlaps] if known is None else known
            self.links = Links(self.indices[links.copies], overlaps)
        return self.links

    def read[Outcome](
        self,
        indices: Iterable[int],
        frame_specs: Sequence[FrameSpec],
        reduce: Callable[[Content], Outcome],
        title: str,
    ) -> dict[int, Outcome]:
        """What `reduce` makes of each set, by index."""
        return self.read_stacks(indices, frame_specs, partial(apply_to_each, reduce), title)

    def read_stacks[Outcome](
        self,
        indices: Iterable[int],
        frame_specs: Sequence[FrameSpec],
        reduce: StackReducer[Outcome],
        title: str,
    ) -> dict[int, Outcome]:
        """What `reduce` makes of each set, given several small ones at a time.

        A set that fails is left out with `skip_damaged`. Otherwise all that fail are named at once.
        """
        outcomes = self._try_reading(indices, frame_specs, reduce, title)
        if self._errors and not (self.skip_damaged and self.indices.size):
            unread = (i for i in self.indices if i not in outcomes and i not in self.records)
            self._try_reading(unread, frame_specs, partial(apply_to_each, get_length), "Checking")
            raise self.make_error()
        return outcomes

    def record_error(self, index: int, error: SymNetError) -> None:
        self._errors[index] = t"{self.format_set_name(index)}: {error}"

    def make_error(self) -> UnreadableInputError:
        lines = [t"\n  {error}" for error in self.list_errors()]
        return UnreadableInputError(
            t"{len(self._errors)} of the {len(self.entries)} sets cannot be used. Fix them, or "
            t"pass {Parameter('skip_damaged', True)} to go on without them."
            + Template(*(Interpolation(line) for line in lines))
        )

    def list_errors(self) -> list[Message]:
        return [self._errors[index] for index in sorted(self._errors)]

    def format_set_name(self, index: int) -> str:
        return f"{self.entries[index].label}/{self.entries[index].name}".removeprefix("/")

    def _try_reading[Outcome](
        self,
        indices: Iterable[int],
        frame_specs: Sequence[FrameSpec],
        reduce: StackReducer[Outcome],
        title: str,
    ) -> dict[int, Outcome]:
        pending = [int(index) for index in indices if index not in self._errors]
        max_bytes = self.cache_bytes // len(self.entries)
        reader = SetReader(self.input_spec, tuple(frame_specs), self.read_context, max_bytes)
        sets = [(self.entries[index].source, self._contents.get(index)) for index in pending]
        results = map_batches(partial(reader.reduce_sets, reduce), sets)
        outcomes = {}
        for (outcome, content), index in zip(
            self.progress(results, len(sets), title), pending, strict=True
        ):
            if isinstance(outcome, SymNetError):
                self.record_error(index, outcome)
            else:
                outcomes[index] = outcome
            if content is not None:
                self._contents[index] = content
        return outcomes


def _keep_content(content: Content) -> Content:
    return content


def _make_record(typical_length: int | None, content: Content) -> SetRecord:
    fingerprint = compute_fingerprint(content, typical_length)
    return SetRecord(fingerprint, get_length(content), content.skipped, content.warnings)
