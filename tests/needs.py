"""What a test does when the machine lacks something it needs."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


def need(condition, reason):
    """Skip for users who lack a server, browser or model. CI has them all, so there it fails."""
    if condition:
        return
    if os.environ.get("CI"):
        pytest.fail(f"CI may not skip: {reason}")
    pytest.skip(reason)
