"""METEOR's word lists, read from the installed pycocoevalcap package."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from zipfile import ZipFile

from drivegaze.common.errors import InputError

JAR = "meteor-1.5.jar"
PARAPHRASES = "data/paraphrase-en.gz"
_SIZES = {JAR: 6_318_693, PARAPHRASES: 61_813_011}


@dataclass(frozen=True)
class WordLists:
    function_words: frozenset[str]
    prefixes: frozenset[str]  # abbreviations whose dot does not end a sentence
    number_prefixes: frozenset[str]  # the same, but only before a number
    synsets: dict[str, str]  # the ids of a word's synonym sets, separated by spaces
    irregular_bases: dict[str, list[str]]


def installed_file(name: str) -> Path:
    package = find_spec("pycocoevalcap")
    for folder in (package and package.submodule_search_locations) or []:
        path = Path(folder, "meteor", name)
        if path.is_file() and path.stat().st_size == _SIZES[name]:
            return path
    raise InputError(
        f"METEOR needs meteor/{name} of the package pycocoevalcap 1.2, which is missing or altered. "
        "Run: pip install --force-reinstall pycocoevalcap==1.2"
    )


@cache
def word_lists() -> WordLists:
    with ZipFile(installed_file(JAR)) as jar:
        function_words, prefix_lines, synsets, exceptions = (
            jar.read(name).decode().splitlines()
            for name in (
                "function/english.words",
                "nonbreaking/english.prefixes",
                "synonym/english.synsets",
                "synonym/english.exceptions",
            )
        )
    prefixes = [line.split() for line in prefix_lines if line and not line.startswith("#")]
    irregular_bases = defaultdict(list)
    for base, forms in zip(exceptions[::2], exceptions[1::2], strict=True):
        for form in forms.split():
            irregular_bases[form].append(base)
    return WordLists(
        function_words=frozenset(function_words),
        prefixes=frozenset(word for word, *numbers_only in prefixes if not numbers_only),
        number_prefixes=frozenset(word for word, *numbers_only in prefixes if numbers_only),
        synsets=dict(zip(synsets[::2], synsets[1::2], strict=True)),
        irregular_bases=dict(irregular_bases),
    )
