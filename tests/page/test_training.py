"""From examples to a corrected model, in Chromium with a fake camera and microphone."""

import shutil
import wave

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.api.tools import ADMIN_KEY, encode_csv, make_recording
from tests.deploy.proxy import requires_nginx, run_proxy
from tests.page.tools import choose_file, drop_path, open_as_admin, train_model
from tests.serving import run_server

AUDIO_RATE = 16_000


@pytest.fixture
def server(tmp_path):
    (tmp_path / "models").mkdir()
    with run_server(tmp_path / "models", admin_key=ADMIN_KEY) as running:
        yield running


def write_stripes(path, is_vertical, seed):
    """A Y4M clip of noisy stripes that drift, at a phase and a period that depend on `seed`."""
    random = np.random.default_rng(seed)
    positions = np.mgrid[:120, :160][int(is_vertical)]
    period, phase = random.uniform(4.5, 5.5), random.uniform(0, 6)
    with path.open("wb") as file:
        file.write(b"YUV4MPEG2 W160 H120 F10:1 Ip A1:1 C420\n")
        for step in range(30):
            luma = 128 + 80 * np.sin(positions / period + phase + step / 3)
            luma += random.normal(0, 6, luma.shape)
            file.write(b"FRAME\n" + luma.astype(np.uint8).tobytes() + b"\x80" * (luma.size // 2))


def write_tone(path, frequency, seed):
    random = np.random.default_rng(seed)
    times = np.arange(3 * AUDIO_RATE) / AUDIO_RATE
    samples = 8000 * np.sin(2 * np.pi * frequency * random.uniform(0.95, 1.05) * times)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, AUDIO_RATE, 0, "NONE", ""))
        file.writeframes((samples + random.normal(0, 500, len(times))).astype("<i2").tobytes())


def record_example(page, label, device, example_count):
    page.fill("#record-label", label)
    page.get_by_role("button", name=f"With the {device}").click()
    item = page.locator("#examples li", has_text=label)
    expect(item).to_contain_text(f"{example_count} example")


def test_a_directory_is_trained_corrected_rolled_back_and_downloaded(page, server, demo, tmp_path):
    for label in ("one", "four", "zero"):
        shutil.copytree(demo / "train" / label, tmp_path / "digits" / label)
    next((tmp_path / "digits/zero").iterdir()).rename(tmp_path / "digits/four/=stray <b>")
    open_as_admin(page, server.url)
    assert ADMIN_KEY not in page.url
    expect(page.locator("#review-step")).to_be_hidden()
    drop_path(page, "#train-step", tmp_path / "digits")
    expect(page.locator("#examples li")).to_have_count(3)
    train_model(page)
    expect(page.locator("#interval")).to_contain_text("95% interval")

    expect(page.locator("#suspects li").first).to_contain_text("four / =stray <b>")
    page.get_by_label("Move =stray <b> to zero").press("Enter")
    expect(page.get_by_label("List the sets of zero")).to_contain_text("6 sets")
    page.get_by_label("List the sets of one").click()
    page.click("#delete-class")
    expect(page.locator("#classes tr")).to_have_count(2)
    page.get_by_text("Versions", exact=True).click()
    page.locator("#versions button").first.click()
    expect(page.locator("#classes tr")).to_have_count(3)
    expect(page.get_by_label("List the sets of zero")).to_contain_text("6 sets")

    page.reload()
    with page.expect_download() as download:
        page.click("#download")
    assert download.value.path().read_bytes() == (tmp_path / "models/default.symnet").read_bytes()
    assert ADMIN_KEY not in server.log.read_text()
    page.get_by_text("Versions", exact=True).click()
    page.click("#delete-model")
    expect(page.locator("#review-step")).to_be_hidden()


def test_a_failed_job_shows_its_cause(page, server):
    open_as_admin(page, server.url)
    choose_file(page, "walk.csv", encode_csv(make_recording(0)), "#data-files")
    page.click("#train")
    expect(page.locator("#job-status")).to_have_text("No model was written.")
    expect(page.get_by_role("alert")).to_contain_text("walk.csv")


@requires_nginx
def test_the_camera_trains_and_streams_behind_nginx(page, server, device_directory, tmp_path):
    clip = device_directory / "camera.y4m"
    with run_proxy([server.port], tmp_path) as proxy:
        open_as_admin(page, proxy.url)
        for index in range(6):
            write_stripes(clip, is_vertical=index % 2, seed=index)
            record_example(page, ("rows", "columns")[index % 2], "camera", index // 2 + 1)
        train_model(page)
        write_stripes(clip, is_vertical=True, seed=1)
        page.click("#live")
        expect(page.locator("#label")).to_have_text("columns")
        page.click("#live")
        expect(page.locator("#live-camera")).to_be_hidden()


def test_the_microphone_trains_and_classifies(page, server, device_directory):
    sound = device_directory / "microphone.wav"
    open_as_admin(page, server.url)
    for index in range(6):
        write_tone(sound, (300, 2000)[index % 2], seed=index)
        record_example(page, ("low", "high")[index % 2], "microphone", index // 2 + 1)
    train_model(page, "sounds")
    page.click("#listen")
    expect(page.locator("#scores th").first).to_have_text("high")
