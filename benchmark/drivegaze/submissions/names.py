"""Which names a submission may take."""

import unicodedata

from drivegaze.common.errors import InputError
from drivegaze.models.registry import registered


def spelling(name: str) -> str:
    """A name without the letter case and the separators by which a reader would not tell it from another."""
    plain = unicodedata.normalize("NFKC", name).casefold()
    return "".join(character for character in plain if character not in " -_") or plain


def built_in_names() -> dict[str, str]:
    """The names of drivegaze's own models, by their spelling."""
    points = registered("models").items()
    return {
        spelling(name): name
        for name, point in points
        if point.module.startswith(("drivegaze.", "drivegaze_baselines."))
    }


def require_free_name(name: str) -> None:
    """Refuse the name of a built-in model."""
    if taken := built_in_names().get(spelling(name)):
        raise InputError(f"The name '{name}' belongs to the built-in model {taken}. Choose another.")
