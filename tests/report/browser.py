"""Headless Chromium, for the tests and the benchmark."""

import shutil

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


def settle(page):
    """Wait until the page has drawn what it was last asked to."""
    page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
