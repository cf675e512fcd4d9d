from itertools import pairwise

from drivegaze.metrics.text.meteor.normalising import normalised_tokens

FACTS = ("facts", "facts_precision", "facts_recall")


def meteor_words(texts):
    tokens = normalised_tokens(texts)
    return [" ".join(tokens.vocabulary[k] for k in tokens.ids[a:b]) for a, b in pairwise(tokens.bounds)]


def summable(counts):
    """The jar's 23 counts without the two totals, and with no chunk for a pair that matches wholly in one."""
    *words, chunks, candidate_matched, reference_matched = (round(float(count)) for count in counts)
    whole = chunks == 1 and [candidate_matched, reference_matched] == words[:2]
    return [*words, 0 if whole else chunks]
