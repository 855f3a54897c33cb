"""Evaluation protocols: which sets train and which are tested."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from symnet.data.labels import Labels
from symnet.data.splits import Split, make_fold_splits, make_random_split
from symnet.errors import Message, Parameter, UnusableInputError
from symnet.io import Entry
from symnet.messages import format_count, format_list
from symnet.training.corpus import Corpus
from symnet.training.notes import describe_duplicates, describe_reading, format_pairs
from symnet.training.train import group_corpus

DEFAULT_FOLD_COUNT = 5
MAX_NAMED_LEAKS = 20


@dataclass(frozen=True)
class Protocol:
    """`splits` and `labels` index `entries`. The report plots the probes of `plotted_split`."""

    description: str
    corpus: Corpus
    labels: Labels
    splits: list[Split]
    plotted_split: Split

    @cached_property
    def entries(self) -> list[Entry]:
        return [self.corpus.entries[index] for index in self.corpus.selection]

    def select_sets(self, indices: Iterable[int]) -> Corpus:
        return self.corpus.select(self.corpus.selection[index] for index in indices)

    def list_notes(self) -> list[Message]:
        """The caveats that apply to this protocol's figures."""
        sides = (np.concatenate(side) for side in zip(*self.splits, strict=True))
        trained, tested = ({self.entries[index].label for index in side} for side in sides)
        gallery, probes = ({self.entries[index].group for index in s} for s in self.splits[0])
        findings = {
            "These classes have too few sets or groups to be tested": trained - tested,
            "These classes have no training sets, so their sets count as wrong": tested - trained,
            "These groups are in both the training and the test data, which inflates the figures":
                set(filter(None, gallery & probes)),
        }  # fmt: skip
        notes: list[Message] = [
            f"{text}: {format_list(sorted(names))}." for text, names in findings.items() if names
        ]
        if len(self.splits) > 1 and not any(entry.group for entry in self.entries):
            notes.append(
                t"Every set is taken for an independent subject. If some share one, pass "
                t"{Parameter('groups')}."
            )
        return [*notes, *describe_reading(self.corpus), *self._describe_duplicates()]

    def _describe_duplicates(self) -> Iterable[str]:
        pairs = np.concatenate(self.corpus.scan().restrict(np.array(self.corpus.selection)))
        gallery, probes = self.splits[0]
        leaks = pairs[np.isin(pairs, gallery).any(axis=1) & np.isin(pairs, probes).any(axis=1)]
        if len(leaks):
            count = format_count(len(np.intersect1d(leaks, probes)), "test set")
            names = format_pairs(
                self.corpus, np.take(self.corpus.selection, leaks), MAX_NAMED_LEAKS
            )
            yield f"Copies or overlaps of training sets inflate the figures ({count}): {names}."
        else:
            yield from describe_duplicates(self.corpus, group_corpus(self.corpus))


def make_random_protocol(corpus: Corpus, per_class: int, repeats: int, seed: int) -> Protocol:
    corpus, labels = _select_readable(corpus)
    if small := np.compress(np.bincount(labels.targets) <= per_class, labels.classes).tolist():
        raise UnusableInputError(
            t"Training on {format_count(per_class, 'set')} a class leaves none to test in: "
            t"{format_list(small)}. Lower {Parameter('train_per_class')}, or use "
            t"{Parameter('folds')}."
        )
    splits = _keep_tested([make_random_split(labels, per_class, seed + n) for n in range(repeats)])
    grouping = _describe_grouping(labels)
    size = "at least " * bool(grouping) + format_count(per_class, "set")
    description = f"{format_count(len(splits), 'random split')}, training on {size} a class"
    return Protocol(description + grouping, corpus, labels, splits, splits[0])


def make_fold_protocol(corpus: Corpus, folds: int | None, repeats: int, seed: int) -> Protocol:
    corpus, labels = _select_readable(corpus)
    group_count, grouping = len(set(labels.groups)), _describe_grouping(labels)
    if (folds := folds or min(DEFAULT_FOLD_COUNT, group_count)) > group_count:
        units = format_count(group_count, "group" if grouping else "set")
        raise UnusableInputError(t"{units} cannot make {folds} folds. Lower {Parameter('folds')}.")
    rounds = (make_fold_splits(labels, folds, seed + repeat) for repeat in range(repeats))
    splits = _keep_tested([split for splits in rounds for split in splits])
    # Two models' spaces cannot share a plot, and one fold alone has too few points.
    plotted = max([*make_fold_splits(labels, 2, seed), *splits], key=lambda s: len(s.probes))
    description = f"{folds}-fold cross-validation" + f", {repeats} times" * (repeats > 1)
    return Protocol(description + grouping, corpus, labels, splits, plotted)


def make_holdout_protocol(corpus: Corpus) -> Protocol:
    """Train on the corpus's own sets, and test on those that it was given as tests."""
    corpus, labels = _select_readable(corpus)
    is_test = corpus.indices >= len(corpus.entries) - corpus.test_count
    if not is_test.any():
        raise UnusableInputError("No test set can be read.")
    split = Split(np.flatnonzero(~is_test), np.flatnonzero(is_test))
    sizes = map(format_count, map(len, split), ("training set", "test set"), strict=True)
    return Protocol(" and ".join(sizes), corpus, labels, [split], split)


def _keep_tested(splits: list[Split]) -> list[Split]:
    if tested := [split for split in splits if split.probes.size]:
        return tested
    raise UnusableInputError(
        t"No set can be held out with its class still in training. A class needs more sets, in "
        t"more than one group. Add some, train on fewer, or give {Parameter('test')}."
    )


def _select_readable(corpus: Corpus) -> tuple[Corpus, Labels]:
    """Damaged sets are found before the splits are drawn, so they cannot unbalance them."""
    labels = group_corpus(corpus)
    return replace(corpus, selection=corpus.indices.tolist()), labels


def _describe_grouping(labels: Labels) -> str:
    count = len(set(labels.groups))
    return f", with {format_count(count, 'group')} kept whole" if count < len(labels) else ""
