"""The file flow in a stock Firefox, which Playwright cannot drive, through WebDriver BiDi."""

import json
import re
import shutil
import subprocess
from contextlib import contextmanager
from itertools import count

import pytest
from websockets.sync.client import connect

from tests.api.tools import ADMIN_KEY
from tests.serving import run_server, wait_until

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
pytestmark = pytest.mark.skipif(not FIREFOX, reason="Firefox is not on the PATH.")


class Tab:
    def __init__(self, connection):
        self._connection, self._command_ids = connection, count()
        self.send_command("session.new", capabilities={})
        self.context = self.send_command("browsingContext.create", type="tab")["context"]

    def send_command(self, method, **params):
        command = {"id": next(self._command_ids), "method": method, "params": params}
        self._connection.send(json.dumps(command))
        response = json.loads(self._connection.recv(120))
        assert response["type"] == "success", response
        return response["result"]

    def evaluate(self, expression):
        options = {"target": {"context": self.context}, "awaitPromise": False}
        return self.send_command("script.evaluate", expression=expression, **options)["result"]

    def choose_file(self, selector, path):
        element = {"sharedId": self.evaluate(f"document.querySelector('{selector}')")["sharedId"]}
        self.send_command(
            "input.setFiles", context=self.context, element=element, files=[str(path)]
        )

    def wait_for_text(self, selector, text):
        expression = f"document.querySelector('{selector}').textContent"
        wait_until(lambda: text in self.evaluate(expression)["value"], 180)


@contextmanager
def open_firefox(profile):
    profile.mkdir()
    command = [FIREFOX, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    with (
        (log := profile / "log").open("w") as output,
        subprocess.Popen(command, stdout=output, stderr=output) as firefox,
    ):
        try:
            url = wait_until(lambda: re.search(r"ws://127.0.0.1:\d+\n", log.read_text()))[0]
            with connect(f"{url.strip()}/session", proxy=None) as connection:
                yield Tab(connection)
        finally:
            firefox.terminate()


def test_a_zip_is_trained_and_a_probe_is_classified(demo, tmp_path):
    for label in ("seven", "zero"):
        shutil.copytree(demo / "train" / label, tmp_path / "digits" / label)
    archive = shutil.make_archive(tmp_path / "digits", "zip", tmp_path / "digits")
    (tmp_path / "models").mkdir()
    with (
        run_server(tmp_path / "models", admin_key=ADMIN_KEY) as server,
        open_firefox(tmp_path / "profile") as tab,
    ):
        url = f"{server.url}/#key={ADMIN_KEY}"
        tab.send_command("browsingContext.navigate", context=tab.context, url=url, wait="complete")
        tab.wait_for_text("#key-status", "Admin key accepted.")
        tab.choose_file("#data-files", archive)
        tab.wait_for_text("#examples", "digits.zip")
        tab.evaluate("document.querySelector('#train').click()")
        tab.wait_for_text("#job-status", "Trained default.")
        tab.wait_for_text("#classes", "zero")
        tab.choose_file("#files", demo / "sample.zip")
        tab.wait_for_text("#label", "seven")
