"""`bertscore`: the F1 that the package bert-score gives with its default settings."""

from collections.abc import Callable, Sequence

from drivegaze.plugins import described
from drivegaze_baselines.meaning.answers import TOLERANCE, answers_of
from drivegaze_baselines.meaning.sources import Source

TextMetric = Callable[[Sequence[str], Sequence[Sequence[str]]], list[float]]


def bertscore_by(
    model: str, revision: str | None = None, *, layer: int, leading_space: bool = False
) -> TextMetric:
    """The metric `bertscore` with a layer of an encoder: a folder, or a Hub id and a commit.

    The package asks RoBERTa's tokenizer for a `leading_space`, which transformers 4 adds and 5 does not.
    """
    source, prefix = Source(model, revision), " " * leading_space
    signature = f"{source.signature} layer {layer}{', leading space' * leading_space}"

    @described(
        f"BERTScore{' (legacy)' * leading_space}", range=(-1, 1), signature=signature, tolerance=TOLERANCE
    )
    def bertscore(candidates: Sequence[str], references: Sequence[Sequence[str]]) -> list[float]:
        """Similarity of the words' embeddings, as the package bert-score gives it."""
        items = [
            [(candidate.strip(), reference.strip()) for reference in own]
            for candidate, own in zip(candidates, references, strict=True)
        ]
        pairs = [pair for item in items for pair in item if all(pair)]
        answers = answers_of("TokenMatcher", source, (layer, prefix), pairs)
        return [max(answers[pair][0] if all(pair) else 0.0 for pair in item) for item in items]

    if leading_space:
        bertscore.__doc__ = "BERTScore as its package gives it under transformers 4, as in most papers."
    return bertscore
