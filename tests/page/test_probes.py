"""Trying a model on the web page and on the OpenAPI page, in Chromium."""

import shutil

import av
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from symnet import SymNetClassifier
from tests.api.tools import ADMIN_KEY, encode_csv, encode_npy, make_recording
from tests.page.tools import assert_result, choose_file, drop_path
from tests.serving import run_server


@pytest.fixture(scope="module")
def server(demo_model, tmp_path_factory):
    directory = tmp_path_factory.mktemp("served")
    shutil.copy(demo_model, directory / "default.symnet")
    sets = [make_recording(channel, seed) for channel in range(3) for seed in range(6)]
    classifier = SymNetClassifier().fit(sets, np.repeat(["first", "second", "third"], 6))
    classifier.save(directory / "tables.symnet")
    with run_server(directory) as running:
        yield running


def open_page(page, server, query=""):
    page.goto(f"{server.url}/{query}")
    expect(page.locator("#try-step")).to_be_visible()


def test_zips_frames_and_directories(page, server, demo):
    open_page(page, server)
    page.set_input_files("#files", demo / "sample.zip")
    assert_result(page, "sample.zip: 16 frames", "seven", 16)
    expect(page.locator("#neighbors li")).to_have_count(5)
    best, second = (page.locator("#scores .bar").nth(n).bounding_box()["width"] for n in (0, 1))
    assert best > 3 * second
    page.set_input_files("#files", list((demo / "test/two/two1").iterdir()))
    assert_result(page, "16 files: 16 frames", "two", 16)
    page.set_input_files("#directory", demo / "test/six/six1")
    assert_result(page, "six1: 16 frames", "six", 16)
    page.set_input_files("#files", demo / "test/six/six1/1.png")
    expect(page.locator("#caption")).to_have_text("1.png: 1 frame")


def test_a_directory_and_a_video_are_dropped(page, server, demo, tmp_path):
    directory = demo / "test/six/six1"
    with av.open(tmp_path / "clip.mp4", "w") as clip:
        stream = clip.add_stream("mpeg4", rate=10, width=32, height=32)
        for path in [*directory.iterdir()] * 2:
            with Image.open(path) as image:
                clip.mux(stream.encode(av.VideoFrame.from_image(image)))
        clip.mux(stream.encode())
    open_page(page, server)
    drop_path(page, "#try-step", directory)
    assert_result(page, "six1: 16 frames", "six", 16)
    drop_path(page, "#try-step", tmp_path / "clip.mp4")
    assert_result(page, "clip.mp4: 32 frames", "six", 24)


def test_matrices_tables_unknown_sets_and_errors(page, server):
    open_page(page, server)
    choose_file(page, "noise.npy", encode_npy(np.eye(400)))
    assert_result(page, "noise.npy: a 400×400 matrix", "Unknown", 1)
    choose_file(page, "broken.zip", b"PK\3\4")
    expect(page.get_by_role("alert")).to_contain_text("broken.zip")
    expect(page.locator("#result")).to_be_hidden()
    page.select_option("#model", "tables")
    expect(page.locator("#caption")).to_be_empty()
    choose_file(page, "walk.csv", encode_csv(make_recording(1)))
    assert_result(page, "walk.csv: 200 rows of 4 channels", "second", 1)
    page.select_option("#role", "matrix")
    expect(page.get_by_role("alert")).to_contain_text("walk.csv")
    choose_file(page, "cov.csv", encode_csv(np.cov(make_recording(2).T)))
    assert_result(page, "cov.csv: a 4×4 matrix", "third", 1)


def test_a_timeline_is_drawn_above_the_signal(page, server):
    open_page(page, server, "?model=tables")
    page.select_option("#role", "timeline")
    parts = [make_recording(channel, seed) for channel in (0, 2) for seed in range(50, 55)]
    choose_file(page, "long.csv", encode_csv(np.concatenate(parts)))
    bands = page.locator("#timeline .segment")
    expect(bands.first).to_have_text("first")
    expect(bands.last).to_have_text("third")
    expect(page.locator("#thumbnails polygon")).to_have_count(4)
    band, signal = bands.last.bounding_box(), page.locator("#thumbnails svg").bounding_box()
    assert band["y"] < signal["y"]
    assert (band["x"] - signal["x"]) / signal["width"] == pytest.approx(0.5, abs=0.1)


def test_the_model_survives_a_reload_and_the_sample_selects_its_model(page, server):
    open_page(page, server)
    page.select_option("#model", "tables")
    expect(page.locator("#classes tr")).to_have_count(3)
    page.reload()
    expect(page.locator("#model")).to_have_value("tables")
    page.click("#sample")
    assert_result(page, "sample.zip: 16 frames", "seven", 16)
    expect(page.locator("#model")).to_have_value("default")


def test_on_a_phone_the_result_is_in_view(page, server, demo):
    page.set_viewport_size({"width": 360, "height": 640})
    open_page(page, server)
    page.set_input_files("#files", demo / "sample.zip")
    expect(page.locator("#label")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_keys_and_enrollment(page, own_model, demo):
    label, alert = "<img src=x onerror=boom()> 七", page.get_by_role("alert")
    with run_server(own_model, api_key="user", admin_key=ADMIN_KEY) as server:
        page.goto(server.url)
        expect(page.locator("#key-status")).to_have_text("A key is required.")
        for key, status in [("other", "This key is wrong."), ("user", "Key accepted.")]:
            page.fill("#key", key)
            page.press("#key", "Enter")
            expect(page.locator("#key-status")).to_contain_text(status)
        page.set_input_files("#directory", demo / "test/six/six1")
        page.fill("#new-label", label)
        page.click("#enroll")
        expect(alert).to_contain_text("admin key")

        page.fill("#key", ADMIN_KEY)
        page.press("#new-label", "Enter")
        page.press("#new-label", "Enter")
        expect(page.locator("#enrolled")).to_have_text(f"Enrolled six1 in {label}.")
        expect(page.locator("#new-label")).to_be_focused()
        expect(page.locator("#neighbors li").first).to_contain_text(f"{label} / six1")
        page.press("#new-label", "Enter")
        page.get_by_label(f"List the sets of {label}").click()
        expect(page.locator("#sets li")).to_have_count(1)
        expect(page.get_by_label(f"List the sets of {label}")).to_be_focused()
        page.get_by_label("Delete six1").click()
        expect(page.locator("#classes tr")).to_have_count(10)
        expect(page.locator("#enrolled")).to_be_empty()
        expect(page.locator("#review-title")).to_be_focused()

        page.goto(f"{server.url}/docs")
        expect(page.get_by_role("button", name="Authorize")).to_be_visible()


def test_the_openapi_page_uploads_a_file_offline(page, server, demo):
    page.goto(f"{server.url}/docs")
    page.click(".opblock-summary-path[data-path='/classify']")
    page.set_input_files(".opblock input[type=file]", demo / "sample.zip")
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"label": "seven"')
