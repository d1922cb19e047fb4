"""Whether unlabelled rows still look like those that a model has learnt, judged from its counts alone."""

from deciban.drift.monitor import MIN_SHIFT, Monitor
from deciban.drift.result import Change, ColumnDrift, Drift
from deciban.drift.tags import make_monitor

__all__ = ["MIN_SHIFT", "Change", "ColumnDrift", "Drift", "Monitor", "make_monitor"]
