"""The notes under a table."""

from collections.abc import Collection, Sequence

from drivegaze.common.errors import counted, listing
from drivegaze.metrics.catalog import IG_SHARE
from drivegaze.results.entries import Entry
from drivegaze.results.overlap import overlaps


def caveats(entries: Sequence[Entry], shown: Collection[str], axes: Collection[str] = ()) -> list[str]:
    """What a reader must know to trust these entries' scores on the metrics `shown`."""
    notes = [note for entry in entries for note in own_caveats(entry, shown, is_brief=True)]
    resized = [f"{entry.model} ({_resizes(entry)})" for entry in entries if _is_resized(entry, shown)]
    notes += [f"Maps were resized to the truth: {listing(resized)}."] * bool(resized)
    notes += [
        f"{entry.model} was scored without today's labels on {listing(lacking)}. Score it again for "
        "those strata."
        for entry in entries
        if (lacking := [axis for axis in sorted(axes) if not entry.holds([axis])])
    ]
    if IG_SHARE.key in shown:
        notes.append("IG share is a model's information gain over the baseline, as a share of the ceiling's.")
    notes += [
        f"{entry.metric(key).label} never ranks or gates, as a model could gain on it by saying less."
        for entry in entries
        for key in sorted(shown)
        if entry.has(key) and not entry.metric(key).ranks
    ]
    absent: dict[str, dict[str, None]] = {}
    for entry in entries:
        for key, reason in () if entry.first.is_ceiling else entry.record.unavailable.items():
            if key in shown or key in ("ig_density", "cider_r"):
                absent.setdefault(reason, {})[entry.record.metric(key).label] = None
    notes += [
        f"No {listing(list(labels))}: "
        f"{reason[0].lower() + reason[1:] if reason.startswith(('The', 'No', 'It')) else reason}"
        for reason, labels in absent.items()
    ]
    counts = [count for entry in entries[:1] for count in entry.record.counts.items()]
    undefined = {name: count for name, count in counts if name.removeprefix("frames with no ") in shown}
    left_out = {
        name: count
        for name, count in counts
        if not name.startswith(("frames with no ", "frames with a blank prediction"))
    }
    if left_out or undefined:
        notes.append(
            f"Left out: {listing([f'{count:,} {name}' for name, count in (left_out | undefined).items()])}."
        )
    return list(dict.fromkeys(notes))


def own_caveats(entry: Entry, shown: Collection[str], is_brief: bool = False) -> list[str]:
    """The notes about one model. If `is_brief`, a resize is not among them."""
    record, model = entry.record, entry.model
    notes = [f"{model}: training data overlaps the test: {overlap}." for overlap in overlaps(record)]
    if entry.first.is_ceiling:
        notes.append(f"{model}: {record.card.summary}")
    notes += [
        f"{model} is unranked: {reason}." for reason in sorted(set(map(entry.why_unranked, shown)) - {""})
    ]
    if outdated := [key for key in entry.outdated if key in shown]:
        notes.append(f"{model} has no {listing(outdated)} by the latest code. Score it again.")
    if not is_brief and _is_resized(entry, shown):
        notes.append(f"The maps of {model} were resized: {_resizes(entry)}.")
    if blank := record.counts.get("frames with a blank prediction"):
        notes.append(f"{model} predicted a blank map on {counted(blank, 'frame')}.")
    if "kld" in shown and (zero := entry.estimate("zero_mass")) and zero.value > 0.01:
        notes.append(
            f"{model} is exactly 0 under {zero.value:.1%} of the truth, which inflates KLD. "
            "Rounding to 8 bits does that, and so does a last ReLU."
        )
    return notes


def _is_resized(entry: Entry, shown: Collection[str]) -> bool:
    return bool(entry.record.resized) and any(
        entry.has(key) and not entry.metric(key).is_text for key in shown
    )


def _resizes(entry: Entry) -> str:
    frames = entry.first.frames
    return listing(
        [
            sizes + f" on {counted(count, 'frame')}" * (count < frames)
            for sizes, count in entry.record.resized.items()
        ]
    )
