"""What a user does on the page."""

from playwright.sync_api import expect

from tests.api.tools import ADMIN_KEY


def open_as_admin(page, url):
    page.goto(f"{url}/#key={ADMIN_KEY}")
    expect(page.locator("#key-status")).to_have_text("Admin key accepted.")


def choose_file(page, name, content, selector="#files"):
    page.set_input_files(selector, {"name": name, "mimeType": "text/plain", "buffer": content})


def drop_path(page, selector, path):
    (zone := page.locator(f"{selector} .drop-zone")).scroll_into_view_if_needed()
    box = zone.bounding_box()
    data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    session = page.context.new_cdp_session(page)
    for step in ("dragEnter", "dragOver", "drop"):
        event = {"type": step, "x": box["x"] + 20, "y": box["y"] + 20, "data": data}
        session.send("Input.dispatchDragEvent", event)


def train_model(page, name="default"):
    page.fill("#model-name", name)
    page.press("#model-name", "Enter")
    expect(page.locator("#job-status")).to_have_text(f"Trained {name}.", timeout=180_000)


def assert_result(page, caption, label, thumbnail_count):
    expect(page.locator("#caption")).to_have_text(caption)
    expect(page.locator("#label")).to_be_visible()
    expect(page.locator("#label")).to_have_text(label)
    expect(page.locator("#thumbnails img")).to_have_count(thumbnail_count)
