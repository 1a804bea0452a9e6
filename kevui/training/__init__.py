"""Runs, and the thin skin on `laya.train`. Start at `running.py`."""
