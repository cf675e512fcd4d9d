"""A reference text, as a model learns to write it."""

from drivegaze.plugins import Answer, Text, cut_by_position, why_label_position


def what_and_why(reference: Text) -> tuple[str, str]:
    """Two parts that join to the whole text. The reason of a four-sentence text is its last."""
    answer = Answer(reference)
    text = answer.text.strip()
    if answer.fields:
        cut = len(text) - len(answer.fields["why"].strip())
    elif answer.has_what_and_why():
        cut = why_label_position(text)
    else:
        *earlier, why = cut_by_position(text)
        cut = 0
        for sentence in earlier:
            cut = max(text.find(sentence, cut), cut) + len(sentence)
        cut = cut if why else len(text)
    return text[:cut], text[cut:]
