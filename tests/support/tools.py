"""Tools that some tests need, and a user may lack."""

import os

import pytest


def require(found, name):
    """Skip for want of a tool, except in CI, which must run every test."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"This test needs {name}.")
