"""Classifying many sets: read one at a time, and scored together in stacks of bounded size."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import batched

from symnet.data.contents import Content, Frames, Role
from symnet.errors import SymNetError, unwrap_outcome
from symnet.io import Source
from symnet.limits import DEFAULT_CONTEXT, MIB, ReadContext
from symnet.messages import INPUT_ERRORS
from symnet.model import Model, Result
from symnet.parallel import map_parallel

MAX_STACK_SIZE = 256
MAX_STACK_BYTES = 2 * MIB
MIN_TASK_COUNT = 8

type Outcome = Result | SymNetError


def classify_all(
    model: Model,
    sources: Sequence[Source],
    role: Role | None = None,
    read_context: ReadContext = DEFAULT_CONTEXT,
    embedding: bool = False,
) -> Iterator[Outcome]:
    """A result or an error for each source, in order, on all cores or on a cluster."""
    size = min(max(len(sources) // MIN_TASK_COUNT, 1), MAX_STACK_SIZE)
    work = partial(_classify_task, model, role, read_context, embedding)
    for outcomes in map_parallel(work, list(batched(sources, size, strict=False))):
        yield from unwrap_outcome(outcomes)


def read_stacks(
    model: Model, sources: Iterable[Source], role: Role | None, read_context: ReadContext
) -> Iterator[list[Content | SymNetError]]:
    """Each source's content, or what is wrong with it. The context's own errors are raised."""

    def read_content(source: Source) -> Content | SymNetError:
        read_context.check()
        try:
            return model.read(source, role, read_context)
        except INPUT_ERRORS as error:
            return error.with_traceback(None)  # Its frames may hold a decoded set.

    return iter_stacks(map(read_content, sources), count_bytes)


def classify_stack(
    model: Model, stack: Sequence[Content | SymNetError], embedding: bool = False
) -> list[Outcome]:
    contents = [item for item in stack if not isinstance(item, SymNetError)]
    results = iter(model.classify_stack(contents, embedding))
    return [item if isinstance(item, SymNetError) else next(results) for item in stack]


def iter_stacks[T](items: Iterable[T], get_size: Callable[[T], int]) -> Iterator[list[T]]:
    """Consecutive items, as many as one stacked call should hold."""
    stack, size = [], 0
    for item in items:
        stack.append(item)
        size += get_size(item)
        if len(stack) == MAX_STACK_SIZE or size >= MAX_STACK_BYTES:
            yield stack
            stack, size = [], 0
    if stack:
        yield stack


def count_bytes(content: Content | SymNetError) -> int:
    if isinstance(content, Frames):
        return sum(view.nbytes for view in content.views.values())
    return 0 if isinstance(content, SymNetError) else content.values.nbytes


def _classify_task(
    model: Model,
    role: Role | None,
    read_context: ReadContext,
    embedding: bool,
    sources: Sequence[Source],
) -> list[Outcome]:
    stacks = read_stacks(model, sources, role, read_context)
    return [outcome for stack in stacks for outcome in classify_stack(model, stack, embedding)]
