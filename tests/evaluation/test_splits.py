import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import papers
from symnet.data.labels import Labels
from symnet.data.splits import make_fold_splits, make_random_split

entries = st.lists(
    st.tuples(st.sampled_from("abcd"), st.none() | st.sampled_from("pqrstu")), min_size=2
)


@given(entries, st.integers(2, 6), st.integers(0, 99))
def test_no_split_divides_a_group_or_tests_an_unknown_class(entries, count, seed):
    labels = Labels.encode(*zip(*entries, strict=True))
    for gallery, probes in [
        make_random_split(labels, count, seed),
        *make_fold_splits(labels, count, seed),
    ]:
        assert not set(labels.groups[gallery]) & set(labels.groups[probes])
        assert set(labels.targets[probes]) <= set(labels.targets[gallery])


def test_folds_test_every_set_once_and_spread_each_class():
    labels = Labels.encode(list("a" * 12 + "b" * 4 + "c" * 8), [None] * 24)
    splits = make_fold_splits(labels, 4, seed=0)
    assert sorted(np.concatenate([probes for _, probes in splits])) == list(range(24))
    assert all(np.bincount(labels.targets[probes]).tolist() == [3, 1, 2] for _, probes in splits)
    assert set(splits[0].probes) != set(make_fold_splits(labels, 4, seed=1)[0].probes)


def test_a_random_split_takes_no_more_groups_than_it_needs():
    labels = Labels.encode(list("aabb" * 6), [str(index // 4) for index in range(24)])
    gallery, probes = make_random_split(labels, per_class=3, seed=0)
    assert (len(gallery), len(probes)) == (8, 16)


@pytest.mark.parametrize(("name", "per_class"), [("eth80", 5), ("virus", 3)])
def test_seeds_draw_the_splits_of_the_benchmarks(research, name, per_class):
    for seed, mask in enumerate(research(name).masks):
        gallery, _ = make_random_split(papers.make_labels(name), per_class, seed)
        assert gallery.tolist() == np.flatnonzero(mask).tolist()
