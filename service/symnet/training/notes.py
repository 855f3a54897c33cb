"""What training tells the user about the data: what reading changed, copies and overlaps."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from symnet.data.labels import Labels
from symnet.errors import Message
from symnet.messages import format_count, format_list, generalize_text
from symnet.spd import Array
from symnet.training.corpus import Corpus

MAX_NAMED_CONFLICTS = 10


def describe_reading(corpus: Corpus) -> Iterator[Message]:
    """One note for each kind of change, with the first set that has it as its example."""
    parts: dict[str, list[tuple[int, str]]] = defaultdict(list)
    warnings: dict[frozenset[str], list[tuple[int, str]]] = defaultdict(list)
    for index in corpus.indices:
        record, name = corpus.records[index], corpus.entries[index].source.name
        for part in record.skipped if corpus.input_spec.picks is None else ():
            if not any(part.name in warning for warning in record.warnings):
                parts[generalize_text(part.reason, name)].append((index, part.name))
        for warning in record.warnings:
            warnings[_classify_warning(generalize_text(warning, name))].append((index, warning))
    yield from corpus.notes
    for reason, cases in parts.items():
        indices, names = (dict.fromkeys(column) for column in zip(*cases, strict=True))
        sets = format_count(len(indices), "set")
        yield f"Left out of {sets}: {format_list(names, 20)} ({reason})"
    for cases in warnings.values():
        (index, warning), count = cases[0], len({index for index, _ in cases})
        subject = f"{count:,} sets, such as " * (count > 1) + corpus.format_set_name(index)
        yield f"In {subject}: {warning}"


def describe_duplicates(corpus: Corpus, labels: Labels) -> Iterator[str]:
    """`labels` are those of `corpus.indices`, grouped by their links."""
    copies, overlaps = corpus.scan().restrict(corpus.indices)
    for pairs, verb in ((copies, "are copies or near copies of"), (overlaps, "overlap")):
        if len(pairs):
            yield (
                f"{len(np.unique(pairs)):,} sets {verb} other sets, and are left out together "
                f"with them: {format_pairs(corpus, corpus.indices[pairs], 3)}."
            )
    if len(conflicts := copies[np.ptp(labels.targets[copies], axis=1) > 0]):
        names = format_pairs(corpus, corpus.indices[conflicts], MAX_NAMED_CONFLICTS)
        yield f"These copies have different labels: {names}."
    if count := np.count_nonzero(labels.is_boundary):
        yield (
            "Overlaps chain through most of a class, so it is left out in contiguous blocks. "
            f"The accuracy does not count the {count:,} sets at their boundaries."
        )


def format_pairs(corpus: Corpus, pairs: Iterable[Array], max_count: int) -> str:
    return format_list((" ~ ".join(map(corpus.format_set_name, pair)) for pair in pairs), max_count)


def _classify_warning(text: str) -> frozenset[str]:
    """Its words before any list of details, alike for one row, several, and a range of them."""
    return frozenset(word.removesuffix("s") for word in text.partition(":")[0].split()) - {"to"}
