"""What METEOR knows of each distinct word, worked out once and laid out for the kernels."""

from collections import defaultdict
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np
from snowballstemmer.english_stemmer import EnglishStemmer  # `stemmer()` may pick another version

from drivegaze.metrics.text.meteor.resources import word_lists
from drivegaze.metrics.text.tokens import bounds_of, encode

# An inflected ending and the ending of its base form, in the order that they are tried.
_ENDINGS = (
    *(("s", ""), ("ses", "s"), ("xes", "x"), ("zes", "z"), ("ches", "ch"), ("shes", "sh")),
    *(("men", "man"), ("ies", "y"), ("es", "e"), ("es", ""), ("ed", "e"), ("ed", "")),
    *(("ing", "e"), ("ing", ""), ("er", ""), ("est", ""), ("er", "e"), ("est", "e")),
)


class Lexicon(NamedTuple):
    is_function: np.ndarray
    stems: np.ndarray
    synonyms: np.ndarray  # word w's are `synonyms[synonym_bounds[w]:synonym_bounds[w + 1]]`
    synonym_bounds: np.ndarray
    spellings: np.ndarray  # UTF-8, laid out likewise
    spelling_bounds: np.ndarray


def lexicon_of(vocabulary: list[str]) -> Lexicon:
    synsets = [_synsets(word) for word in vocabulary]
    members = defaultdict(list)
    for word, ids in enumerate(synsets):
        for synset in ids:
            members[synset].append(word)
    synonyms = [
        {other for synset in ids for other in members[synset]} - {word} for word, ids in enumerate(synsets)
    ]
    spellings = [word.encode(errors="surrogatepass") for word in vocabulary]
    function_words = word_lists().function_words
    return Lexicon(
        is_function=np.array([word in function_words for word in vocabulary], np.int8),
        stems=encode([[stem(word) for word in vocabulary]]).ids,
        synonyms=np.fromiter(chain.from_iterable(synonyms), np.int32),
        synonym_bounds=bounds_of([len(words) for words in synonyms]),
        spellings=np.frombuffer(b"".join(spellings), np.uint8),
        spelling_bounds=bounds_of([len(spelling) for spelling in spellings]),
    )


@lru_cache(maxsize=1 << 16)
def stem(word: str) -> str:
    return EnglishStemmer().stemWord(word)  # a stemmer has state, so threads cannot share one


def _synsets(word: str) -> list[str]:
    known = word_lists().synsets
    return [synset for form in (word, *_base_forms(word)) for synset in known.get(form, "").split()]


def _base_forms(word: str) -> list[str]:
    lists = word_lists()
    if word in lists.irregular_bases:
        return lists.irregular_bases[word]
    if word.endswith("ss") or len(word) <= 2:
        return []
    guesses = (word.removesuffix(ending) + base for ending, base in _ENDINGS if word.endswith(ending))
    return [guess for guess in guesses if guess in lists.synsets][:1]
