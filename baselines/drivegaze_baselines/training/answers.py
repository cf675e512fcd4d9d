"""A reference text, as a model learns to write it."""

from drivegaze.metrics.text.answers import Answer, Text
from drivegaze.metrics.text.four_sentences import cut_by_position
from drivegaze.metrics.text.labels import why_label_position


def what_and_why(reference: Text) -> tuple[str, str]:
    """Two parts that join to the whole text. The reason of a four-sentence text is its last."""
    answer = Answer(reference)
    text = answer.text.strip()
    if answer.fields:
        cut = len(text) - len(answer.fields["why"].strip())
    elif answer.has_what_and_why():
        cut = why_label_position(text)
    else:
        cut = text.rfind(cut_by_position(text).why)
    return text[:cut], text[cut:]
