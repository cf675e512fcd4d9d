"""`entailment` and `contradiction`: each sentence of one text is judged against the whole of the other."""

from collections.abc import Callable, Sequence
from statistics import fmean, harmonic_mean

from drivegaze.plugins import described
from drivegaze_baselines.meaning.answers import TOLERANCE, Answers, answers_of
from drivegaze_baselines.meaning.sources import Pair, Source

Sentences = Sequence[str]
SentenceMetric = Callable[[Sequence[Sentences], Sequence[Sequence[Sentences]]], list[float]]

_REVISION = 1  # raised whenever a change to this file moves a score


def entailment_by(model: str, revision: str | None = None) -> SentenceMetric:
    """The metric `entailment` with an inference model: a folder, or a Hub id and a commit."""
    source = Source(model, revision)

    @described("Entailment", range=(0, 1), **_attributes(source))
    def entailment(candidates: Sequence[Sentences], references: Sequence[Sequence[Sentences]]) -> list[float]:
        """How far the answer and the reference each follow from the other, by an inference model."""
        judged = _judged(source, candidates, references)
        return [max(support * (1 - conflict) for support, conflict in item) for item in judged]

    return entailment


def contradiction_by(model: str, revision: str | None = None) -> SentenceMetric:
    """The metric `contradiction` with an inference model: a folder, or a Hub id and a commit."""
    source = Source(model, revision)

    @described("Contradiction", range=(0, 1), lower_is_better=True, ranks=False, **_attributes(source))
    def contradiction(
        candidates: Sequence[Sentences], references: Sequence[Sequence[Sentences]]
    ) -> list[float]:
        """Share of sentences that the other text contradicts. It never ranks or gates."""
        return [min(conflict for _, conflict in item) for item in _judged(source, candidates, references)]

    return contradiction


def _attributes(source: Source) -> dict:
    return {"reads": "sentences", "signature": f"{source.signature} form {_REVISION}", "tolerance": TOLERANCE}


def _judged(
    source: Source, candidates: Sequence[Sentences], references: Sequence[Sequence[Sentences]]
) -> list[list[tuple[float, float]]]:
    """For each item and reference, how far the two texts support each other, and how far they conflict."""
    items = [
        [(_questions(candidate, reference), _questions(reference, candidate)) for reference in own]
        for candidate, own in zip(candidates, references, strict=True)
    ]
    pairs = [pair for item in items for both_ways in item for one_way in both_ways for pair in one_way]
    answers = answers_of("Judge", source, (), pairs)
    return [[_support_and_conflict(both_ways, answers) for both_ways in item] for item in items]


def _questions(premise: Sentences, claims: Sentences) -> list[Pair]:
    whole = " ".join(_distinct(premise))
    return [(whole, claim) for claim in _distinct(claims)] if whole else []


def _distinct(sentences: Sentences) -> list[str]:
    """Saying a true thing twice earns nothing. A phrase such as a region's name becomes a sentence."""
    return list(dict.fromkeys(each + "." * (each[-1] not in ".!?") for each in sentences))


def _support_and_conflict(both_ways: Sequence[list[Pair]], answers: Answers) -> tuple[float, float]:
    if not all(both_ways):
        return 0.0, 0.0
    entailed, contradicted = (
        [fmean(answers[pair][label] for pair in pairs) for pairs in both_ways] for label in (0, 1)
    )
    return harmonic_mean(entailed), fmean(contradicted)
