"""The part of reading a corpus that runs on a worker."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from symnet.data.contents import Content, Frames, FrameSpec, InputSpec
from symnet.errors import SymNetError
from symnet.inference.batch import count_bytes, iter_stacks
from symnet.io import Source, read_set
from symnet.limits import ReadContext
from symnet.parallel import catch_error

type StackReducer[Outcome] = Callable[[Sequence[Content]], Sequence[Outcome | SymNetError]]


@dataclass(frozen=True)
class SetReader:
    input_spec: InputSpec
    frame_specs: tuple[FrameSpec, ...]
    read_context: ReadContext
    max_cached_bytes: int

    def reduce_sets[Outcome](
        self, reduce: StackReducer[Outcome], sets: Sequence[tuple[Source, Content | None]]
    ) -> list[tuple[Outcome | SymNetError, Content | None]]:
        """For each source and its cached content: its outcome, and new content to cache."""
        results: list[tuple[Outcome | SymNetError, Content | None]] = []
        for stack in iter_stacks(map(partial(catch_error, self._read_set), sets), count_bytes):
            contents = [item for item in stack if not isinstance(item, SymNetError)]
            outcomes = iter(reduce(contents) if contents else ())
            for item in stack:
                if isinstance(item, SymNetError):
                    results.append((item, None))
                    continue
                is_new = item is not sets[len(results)][1]
                is_cached = is_new and count_bytes(item) <= self.max_cached_bytes
                results.append((next(outcomes), item if is_cached else None))
        return results

    def _read_set(self, task: tuple[Source, Content | None]) -> Content:
        source, cached = task
        views = cached.views if isinstance(cached, Frames) else {}
        missing = tuple(spec for spec in dict.fromkeys(self.frame_specs) if spec not in views)
        if cached is not None and not (missing and views):
            return cached
        content = read_set(source, self.input_spec, missing, None, self.read_context)
        return (
            replace(content, views={**views, **content.views})
            if isinstance(content, Frames)
            else content
        )
