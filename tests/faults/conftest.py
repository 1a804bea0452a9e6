import os

import pytest


@pytest.fixture(autouse=True)
def _no_waiting_for_the_disk(monkeypatch):
    """A sync matters only to a power cut. These tests make thousands, and check their order instead."""
    monkeypatch.setattr(os, "fsync", lambda _: None)
