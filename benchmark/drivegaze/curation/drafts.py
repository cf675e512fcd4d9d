"""The four-sentence caption: how it is asked for, and what makes a draft fit."""

import json
import re
from collections.abc import Sequence

from drivegaze.curation.asking import Unfit
from drivegaze.curation.workspace import SENTENCES
from drivegaze.metrics.text.four_sentences import cut_by_position, parse_four_sentences

MOST_WORDS = 25
PROMPT = f"""\
These four pictures are from a car: the road now; the same with the driver's gaze in colour, yellow where \
it is strongest; the road a moment later; and the same with the gaze at that moment.
Answer with one JSON object that has these four keys, and with nothing else:
"scene": the road and the traffic now.
"current": what the gaze is on now. Begin with "The gaze is".
"next": what the gaze is on a moment later. Begin with "The gaze will".
"why": why that matters for driving safely.
Each value is one sentence of at most {MOST_WORDS} words, about things that can be seen. \
Never mention frames, overlays or heat maps."""
_APPARATUS = re.compile(r"\b(?:frames?|overla(?:ys?|id)|heat[ -]?maps?)\b", re.IGNORECASE)


def parse_draft(answer: str) -> list[str]:
    """The four sentences of an answer, which may wrap its JSON in prose or a code fence."""
    try:
        content, _ = json.JSONDecoder(strict=False).raw_decode(answer, answer.index("{"))
    except (ValueError, RecursionError) as error:
        raise Unfit("It is not a JSON object.") from error
    fields = {key.strip().lower(): value for key, value in content.items()}
    sentences = [as_sentence(text) if isinstance(text := fields.get(key), str) else "" for key in SENTENCES]
    if faults := faults_of(sentences):
        raise Unfit(" ".join(faults))
    return sentences


def as_sentence(text: str) -> str:
    """On one line, with a capital and a full stop, so that four of them can be told apart again."""
    words = " ".join("".join(each if each.isprintable() else " " for each in text).split())
    return words[:1].upper() + words[1:] + "." * bool(re.search(r"[^.!?\"'”)]$|(?<![.!?])[\"'”)]$", words))


def faults_of(sentences: Sequence[str]) -> list[str]:
    faults = []
    for key, sentence in zip(SENTENCES, sentences, strict=True):
        if not any(map(str.isalpha, sentence)):
            faults.append(f'"{key}" has no sentence.')
        elif cut_by_position(sentence).now:
            faults.append(f'"{key}" is more than one sentence.')
        if (words := len(sentence.split())) > MOST_WORDS:
            faults.append(f'"{key}" has {words} words, and the limit is {MOST_WORDS}.')
        if mention := _APPARATUS.search(sentence):
            faults.append(f'"{key}" mentions the {mention[0].lower()}.')
    if not faults and not parse_four_sentences(" ".join(sentences)):
        faults.append('"next" must say where the gaze will be.')
    return faults
