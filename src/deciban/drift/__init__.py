"""Whether unlabelled rows still look like those that a model has learnt, judged from its counts alone."""

from deciban.drift.monitor import MIN_SHIFT, Monitor
from deciban.drift.result import Change, ColumnDrift, Drift

__all__ = ["MIN_SHIFT", "Change", "ColumnDrift", "Drift", "Monitor"]
