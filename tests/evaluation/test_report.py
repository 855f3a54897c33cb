from html.parser import HTMLParser

import numpy as np
import pytest

from symnet.classifiers.kernels import compute_squared_distances
from symnet.evaluation.evaluator import run_protocol
from symnet.evaluation.projection import project_held_out_sets
from symnet.evaluation.protocols import make_fold_protocol, make_holdout_protocol
from symnet.evaluation.report import render_report
from symnet.io import make_entries
from symnet.training.options import TrainingOptions
from symnet.training.train import open_corpus
from tests import synthetic

CDL = TrainingOptions(method="cdl")


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.texts = [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, text):
        self.texts.append(text.strip())


def run_two_folds(sets, labels):
    protocol = make_fold_protocol(
        open_corpus(make_entries(sets, labels), CDL), 2, repeats=1, seed=0
    )
    return run_protocol("cdl", CDL, protocol)


def render_page(run, title="data"):
    return Page(render_report(title, [], [], [run]))


def test_labels_stay_text_and_the_page_loads_nothing():
    names = ['<img src=x onerror="go()">', "$x^$ {{ 7 * 7 }} &amp;", "猫 кошка قطة"]
    sets, _ = synthetic.make_recordings(steps=(2, 5))
    page = render_page(run_two_folds(sets, np.repeat(names, 6)), title="</title><script>")
    assert {*names, "</title><script>"} <= set(page.texts)
    assert not {"img", "script", "link"} & set(page.tags)
    assert not {"src", "href", "onerror"} & {name for name, _ in page.attributes}
    assert ("class", "mistakes") in page.attributes


@pytest.mark.parametrize(("classes", "each"), [(2, 6), (100, 2)])
def test_every_class_has_a_curve_and_every_plotted_set_two_points(classes, each):
    page = render_page(run_two_folds(*synthetic.make_recordings(classes=classes, each=each)))
    assert page.tags.count("polyline") == classes + 1
    assert page.tags.count("circle") == classes * each


def test_a_single_test_set_still_makes_a_page():
    entries = make_entries(*synthetic.make_recordings())
    page = render_page(
        run_protocol(
            "cdl",
            CDL,
            make_holdout_protocol(open_corpus(entries[1:], CDL, tests=entries[:1])),
        )
    )
    assert "100.0%" in page.texts
    assert "circle" not in page.tags


def test_plots_separate_real_classes_but_not_random_ones():
    def measure_agreement(sets, labels):
        projection = project_held_out_sets(run_two_folds(sets, labels))
        distances = compute_squared_distances(projection.after, projection.after)
        nearest = distances.argsort(axis=1)[:, 1]
        plotted_labels = labels[projection.indices]
        return np.mean(plotted_labels == plotted_labels[nearest])

    sets, labels = synthetic.make_recordings(each=24, channels=12)
    assert measure_agreement(sets, labels) == 1
    assert measure_agreement(sets, np.random.default_rng(0).permutation(labels)) < 0.6
