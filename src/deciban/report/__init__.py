"""Reports, each as one HTML page that needs no other file, no script and no network."""

from deciban.report.drift import report_drift
from deciban.report.evaluation import report

__all__ = ["report", "report_drift"]
