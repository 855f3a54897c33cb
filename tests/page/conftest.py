import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def device_directory(tmp_path_factory):
    """Chromium plays `camera.y4m` and `microphone.wav` from here whenever a device is opened."""
    return tmp_path_factory.mktemp("devices")


@pytest.fixture(scope="module")
def browser(device_directory):
    if not CHROMIUM:
        pytest.skip("Chromium is not on the PATH.")
    arguments = [
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-video-capture={device_directory / 'camera.y4m'}",
        f"--use-file-for-fake-audio-capture={device_directory / 'microphone.wav'}",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=arguments)


@pytest.fixture
def page(browser):
    """A page that confirms every dialog. It must raise no error, and contact no other host."""
    errors = []

    def block_request(route):
        errors.append(route.request.url)
        route.abort()

    with browser.new_context(http_credentials={"username": "", "password": "user"}) as context:
        page = context.new_page()
        page.route(lambda url: not url.startswith("http://127.0.0.1:"), block_request)
        page.on("pageerror", lambda error: errors.append(error))
        page.on("dialog", lambda dialog: dialog.accept())
        yield page
    assert not errors
