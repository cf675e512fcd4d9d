"""A dataset's make-up and faults, after Kotseruba and Tsotsos, "Data Limitations..." (IV 2024)."""

from drivegaze.audit.auditing import audit
from drivegaze.audit.figure import mean_gaze_figure
from drivegaze.audit.report import Audit

__all__ = ["Audit", "audit", "mean_gaze_figure"]
