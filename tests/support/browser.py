"""A page in headless Chromium."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.support.needs import need_programs


@contextmanager
def opened(address, **options):
    """Leaving the block checks that it logged no error, and asked for nothing from elsewhere."""
    need_programs("chromium")
    requests, errors = [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(**options)
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda one: "Failed to load resource" in one.text or errors.append(one.text))
        page.goto(address)
        yield page
    assert [url for url in requests if not url.startswith(address.partition("#")[0])] == errors == []
