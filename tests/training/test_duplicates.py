import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.ndimage import gaussian_filter
from scipy.spatial.distance import cdist

from symnet.data.duplicates import neighbors
from symnet.data.duplicates.grouping import assign_blocks, group_linked_sets
from symnet.data.labels import Labels
from symnet.errors import format_message
from symnet.io import make_entries
from symnet.training.options import TrainingOptions
from symnet.training.train import open_corpus, train_model
from tests import synthetic
from tests.evaluation.tools import run_json, write_tables

RANDOM = np.random.default_rng


def find_pairs(sets, labels=None):
    """The copies and the overlaps, each as a set of index pairs."""
    labels = np.arange(len(sets)) % 2 if labels is None else labels
    links = open_corpus(make_entries(sets, labels), TrainingOptions()).scan()
    return [set(map(tuple, pairs.tolist())) for pairs in links]


def make_recordings(count, length=60):
    """Each with a covariance of its own, so that a copy or an overlap gives its label away."""
    steps = length, length + 1
    return synthetic.make_recordings(classes=count, each=1, channels=4, steps=steps)[0]


def make_clips(count, length=12):
    noise = gaussian_filter(RANDOM(0).normal(size=(count, length, 32, 32)), (0, 0.7, 2, 2))
    return list(np.clip(128 + 400 * noise, 0, 255).astype(np.uint8))


def cut_windows(recordings, length, step):
    return [r[i : i + length] for r in recordings for i in range(0, len(r) - length + 1, step)]


def reencode_frames(frames):
    def reencode_frame(frame):
        Image.fromarray(frame).resize((48, 48)).save(file := io.BytesIO(), "JPEG", quality=70)
        return np.asarray(Image.open(file))

    return np.stack(list(map(reencode_frame, frames)))


@pytest.mark.parametrize(
    "alter",
    [
        np.copy,
        lambda table: table.round(1),
        lambda table: 9.81 * table + 100,
        lambda table: (table - table.mean(axis=0)) / table.std(axis=0),
        lambda table: table + 0.1 * RANDOM(table.shape).normal(size=table.shape),
    ],
    ids=["exact", "rounded", "rescaled", "standardised", "noisy"],
)
def test_one_altered_copy_is_found_among_recordings(alter):
    sets = make_recordings(30)
    assert find_pairs([*sets, alter(sets[7])]) == [{(7, 30)}, set()]


@pytest.mark.parametrize("alter", [np.copy, lambda m: m.round(2), lambda m: 1e-12 * m])
def test_one_altered_copy_is_found_among_matrices(alter):
    stack, _ = synthetic.make_matrices(each=10)
    assert find_pairs([*stack, alter(stack[7])]) == [{(7, 30)}, set()]


@pytest.mark.parametrize("length", [1, 12])
@pytest.mark.parametrize("alter", [reencode_frames, lambda frames: frames[::-1] // 2])
def test_one_altered_copy_is_found_among_photos_and_clips(alter, length):
    sets = make_clips(12, length)
    assert find_pairs([*sets, alter(sets[7])]) == [{(7, 12)}, set()]


@pytest.mark.parametrize("length", [1, 12])
@pytest.mark.parametrize(("index", "expected"), [(6, {(6, 12)}), (7, set())])
def test_a_mirror_image_is_a_copy_only_within_its_class(length, index, expected):
    sets = make_clips(12, length)
    assert find_pairs([*sets, reencode_frames(sets[index][..., ::-1])]) == [expected, set()]


@pytest.mark.parametrize("make_sets", [make_recordings, make_clips])
def test_an_overlap_is_found_at_any_offset(make_sets):
    first, *others = make_sets(8, 100)
    sets = [first[:63], first[37:], *(other[:63] for other in others)]
    assert find_pairs(sets) == [set(), {(0, 1)}]


def test_clips_of_one_static_scene_are_independent():
    background = make_clips(1, 1)[0].astype(float)
    sets = [background + 0.1 * synthetic.make_blobs(255, seed)[..., 0] for seed in range(12)]
    assert find_pairs(sets) == [set(), set()]


def test_a_tight_class_is_not_taken_for_copies():
    sets = [
        table + 0.05 * RANDOM(seed).normal(size=table.shape)
        for table in make_recordings(3)
        for seed in range(6)
    ]
    assert find_pairs(sets, np.repeat(range(3), 6)) == [set(), set()]


def test_recordings_that_share_only_a_step_are_independent():
    sets = [np.outer(np.arange(200) >= 20 + 9 * index, [1.0, 2, -1]) for index in range(16)]
    for index, table in enumerate(sets):
        table[-8:] += RANDOM(index).normal(size=(8, 3))
    assert find_pairs(sets) == [set(), set()]


def test_approximate_neighbors_find_every_near_copy(monkeypatch):
    points = RANDOM(0).normal(size=(1500, 16))
    points = np.vstack([points, points[:100] + 0.01 * RANDOM(1).normal(size=(100, 16))])
    exact = np.sort(cdist(points, points), axis=1)[:, 1:9]
    assert neighbors.find_neighbors(points, 8)[1] == pytest.approx(exact, rel=1e-5)
    monkeypatch.setattr(neighbors, "MAX_EXACT_COUNT", 0)
    indices, distances = neighbors.find_neighbors(points, 8)
    assert indices[1500:, 0].tolist() == list(range(100))
    assert all(len(set(row)) == 8 for row in indices)
    assert (distances >= exact * (1 - 1e-5)).all()


@given(
    st.lists(
        st.tuples(st.sampled_from("ab"), st.none() | st.sampled_from("pqr")),
        min_size=12,
        max_size=12,
    ),
    st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11)), max_size=20),
)
def test_no_scored_set_is_linked_to_another_group_and_no_given_group_is_divided(entries, pairs):
    labels, links = Labels.encode(*zip(*entries, strict=True)), np.array(pairs, int).reshape(-1, 2)
    grouped = group_linked_sets(labels, links)
    crossing = links[np.ptp(grouped.groups[links], axis=1) > 0]
    assert not set(crossing.ravel()) & set(grouped.evaluable_indices)
    assert all(np.ptp(grouped.groups[labels.groups == group]) == 0 for group in labels.groups)


@given(st.integers(1, 12), st.integers(1, 12), st.integers(0, 99))
def test_blocks_of_time_share_no_sample(length, step, seed):
    starts = RANDOM(seed).permutation(120) * step
    blocks = assign_blocks(starts, starts + length, starts // (40 * step))
    overlapping = abs(starts[:, None] - starts) < length
    assert not (overlapping & (blocks[:, None] > blocks) & (blocks >= 0)).any()
    assert len(set(blocks[blocks >= 0])) >= 2


def test_a_run_of_a_label_stays_in_one_block_unless_it_is_its_whole_class():
    runs = np.arange(70) // 10
    starts, labels = 32 * np.arange(70) + 32 * runs, np.array([*"abbabac"])[runs]
    blocks = assign_blocks(starts, starts + 64, labels)
    assert [len(set(blocks[runs == run]) - {-1}) for run in range(7)] == [1] * 6 + [5]
    assert [len(set(blocks[labels == label])) for label in "ab"] == [3, 3]


@pytest.mark.parametrize(
    ("expand", "note"),
    [
        (lambda table: [table, table], "80 sets are copies"),
        (lambda table: [table, table.round(1)], "80 sets are copies"),
        (lambda table: cut_windows([table], 80, 20), "120 sets overlap"),
    ],
    ids=["copies", "rounded", "windows"],
)
def test_random_labels_report_chance(expand, note, tmp_path):
    parts = [expand(table) for table in make_recordings(40, 120)]
    sets, labels = (
        [table for part in parts for table in part],
        np.repeat(list("abcd" * 10), len(parts[0])),
    )
    training = train_model(make_entries(sets, labels), TrainingOptions())
    assert training.model.pipeline.accuracy < 0.4
    assert note in format_message(training.notes[-1])
    summary = run_json("evaluate", write_tables(tmp_path, sets, labels), "--method", "cdl")
    assert summary["accuracy"] < 0.4
    assert note in summary["notes"][-1]


def test_one_recording_a_class_is_left_out_in_contiguous_blocks():
    sets, labels = cut_windows(make_recordings(3, 1240), 80, 40), np.repeat(list("abc"), 30)
    order = RANDOM(0).permutation(90)
    training = train_model(
        make_entries([sets[i] for i in order], labels[order]), TrainingOptions(method="cdl")
    )
    assert training.model.pipeline.accuracy == 1
    assert "the 24 sets at their boundaries" in training.notes[-1]


def test_copies_with_different_labels_are_named():
    sets, labels = synthetic.make_recordings()
    entries = make_entries([*sets, sets[0]], [*labels, "c2"])
    assert (
        "different labels: c0/1 ~ c2/19."
        in train_model(entries, TrainingOptions(method="cdl")).notes[-1]
    )


def test_evaluate_names_test_sets_that_copy_training_sets(tmp_path):
    (sets, labels), (tests, _) = synthetic.make_recordings(), synthetic.make_recordings(seed=1)
    tests[8] = sets[7].round(2)
    train, test = (
        write_tables(tmp_path / "a", sets, labels),
        write_tables(tmp_path / "b", tests, labels),
    )
    (note,) = run_json("evaluate", train, "--test", test, "--method", "cdl")["notes"]
    assert note.endswith("(1 test set): c1/set7 ~ c1/set8.")


@pytest.mark.parametrize("name", ["bci-iv-2a", "pen-digits", "racket-sports", "virus", "eth80"])
def test_no_independent_set_of_real_data_is_linked(research, name):
    dataset = research(name)
    assert find_pairs(dataset.sets, dataset.labels) == [set(), set()]


def test_the_copies_in_libras_are_exactly_its_equal_sets(research):
    dataset = research("libras")
    rows = np.reshape(dataset.sets, (len(dataset.sets), -1))
    expected = set(map(tuple, np.argwhere(np.triu(cdist(rows, rows) == 0, 1)).tolist()))
    assert find_pairs(dataset.sets, dataset.labels) == [expected, set()]


def test_only_consecutive_p300_epochs_overlap(research):
    dataset = research("muse-p300")
    copies, overlaps = find_pairs(dataset.sets[:300], dataset.labels[:300])
    assert (copies, {second - first for first, second in overlaps}) == (set(), {1})
