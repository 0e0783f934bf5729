"""A page in headless Chromium."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.support.needs import need_programs


def _is_harmless(message):
    """Advice, or an answer such as 401 that the page then deals with."""
    return message.type not in ("error", "warning") or "Failed to load resource" in message.text


@contextmanager
def opened(address, **options):
    """Leaving the block checks that it logged no error, and asked for nothing from elsewhere."""
    need_programs("chromium")
    requests, errors = [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(**options)
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda one: _is_harmless(one) or errors.append(one.text))
        page.goto(address)
        yield page
    problems = errors + [url for url in requests if not url.startswith(address)]
    assert not problems, problems
