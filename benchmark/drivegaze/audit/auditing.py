"""Running every check over the splits of a dataset."""

from typing import Any

from drivegaze.audit import findings, makeup
from drivegaze.audit.losses import data_loss, gaze_shares
from drivegaze.audit.pixels import decode_all
from drivegaze.audit.report import Audit
from drivegaze.audit.splits import Place, open_splits
from drivegaze.common.errors import InputError
from drivegaze.datasets.base import Dataset
from drivegaze.datasets.readers.download import Download


def audit(
    dataset: str | Dataset,
    *,
    root: Place = None,
    annotations: Place = None,
    split: str | None = None,
    every: int = 1,
    decode: bool = True,
    **options: Any,
) -> Audit:
    """Describe a dataset and list its faults. What is missing from a download is a finding, not an error.

    Args:
        dataset: A dataset's name, or one split that is already open.
        root: The download. Without it, DR(eye)VE, BDD-A and LBW are audited from their annotations.
        split: By default, all of them together.
        every: Decode only every n-th frame.
        decode: Whether to read the pictures and maps at all.
        options: The dataset's own.
    """
    if every < 1:
        raise InputError("--every takes a whole number from 1 up.")
    splits = (
        open_splits(dataset, root, annotations, split, options) if isinstance(dataset, str) else [dataset]
    )
    seen = [decode_all(each, every) if decode else {} for each in splits]
    found = [*findings.shared_ids(splits), *(findings.duplicates(splits) if decode else ())]
    for each, decoded in zip(splits, seen, strict=True):
        found += findings.file_findings(each)
        found += [finding for video in decoded.values() for finding in video.findings]
        found += findings.gaps(each)
        found += [*findings.telemetry_findings(each), *findings.label_findings(each)]
    if isinstance(splits[0], Download) and not splits[0].has_root:
        extent = "Only the annotations were read. Add --root to check the download too."
    elif any(seen):
        extent = f"{'Every scored frame' if every == 1 else f'One scored frame in {every}'} was checked."
    else:
        extent = "No frame was checked, so blank, corrupt, duplicate and badly exposed ones do not show."
    return Audit(
        splits=splits,
        extent=extent,
        properties=makeup.properties(splits),
        action=makeup.action_shares(splits),
        context=makeup.context_events(splits),
        axes=makeup.other_shares(splits),
        loss=data_loss(splits, seen),
        gaze=gaze_shares(splits),
        findings=found,
    )
