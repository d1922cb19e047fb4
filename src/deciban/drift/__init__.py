"""Whether unlabelled rows still look like those that a model has learnt, judged from its counts alone."""

from deciban.drift.monitor import Monitor
from deciban.drift.result import Change, ColumnDrift, Drift

__all__ = ["Change", "ColumnDrift", "Drift", "Monitor"]
