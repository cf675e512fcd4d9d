"""Runs the text models. Texts of equal length go together, so no padding moves a score or costs time."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

from drivegaze_baselines.devices import Placement
from drivegaze_baselines.hub import load_pretrained, loading, model_folder
from drivegaze_baselines.meaning.sources import FILES, Pair, Source

_BATCH_TOKENS = 2048
_MOST_TOKENS = 512


class _Network:
    def __init__(self, source: Source, auto_class: Any, kind: str, **options: Any) -> None:
        folder, self.device = model_folder(source.name, FILES, source.revision), Placement.chosen().device
        with loading(source.name, kind):
            self.tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
            model, missing = load_pretrained(auto_class, folder, dtype=torch.float32, **options)
            if any(not name.startswith("pooler.") or auto_class is not AutoModel for name in missing):
                raise ValueError("its files lack some weights, which would be random")
        self.model = model.to(self.device).eval()

    def _outputs(self, *texts: Sequence[str]) -> Iterator[tuple[list[int], Any, Any]]:
        """For each batch, its places among the texts, its inputs, and what the model gives."""
        most = min(self.tokenizer.model_max_length, _MOST_TOKENS)
        encoded, by_length = (
            self.tokenizer(*map(list, texts), truncation=True, max_length=most),
            defaultdict(list),
        )
        for place, ids in enumerate(encoded["input_ids"]):
            by_length[len(ids)].append(place)
        for length, places in by_length.items():
            size = _BATCH_TOKENS // length
            for batch in (places[start : start + size] for start in range(0, len(places), size)):
                inputs = {
                    name: torch.tensor([rows[place] for place in batch], device=self.device)
                    for name, rows in encoded.items()
                }
                with torch.inference_mode():
                    outputs = self.model(**inputs)
                yield batch, inputs, outputs


class Judge(_Network):
    """A model of natural language inference."""

    def __init__(self, source: Source) -> None:
        kind = "an inference model with the labels entailment and contradiction"
        super().__init__(source, AutoModelForSequenceClassification, kind)
        with loading(source.name, kind):
            labels = {label.casefold(): number for number, label in self.model.config.id2label.items()}
            self._columns = [labels["entailment"], labels["contradiction"]]

    def __call__(self, pairs: Sequence[Pair]) -> list[list[float]]:
        """The chances that the first text of each pair entails the second, and that it contradicts it."""
        chances = torch.empty(len(pairs), 2)
        for batch, _, outputs in self._outputs(*zip(*pairs, strict=True)):
            chances[batch] = outputs.logits.softmax(dim=1)[:, self._columns].cpu()
        return chances.tolist()


class TokenMatcher(_Network):
    """An encoder, cut off after a layer."""

    def __init__(self, source: Source, layer: int, prefix: str) -> None:
        super().__init__(source, AutoModel, f"a text encoder of {layer} layers", num_hidden_layers=layer)
        self._prefix = prefix
        self._marks = torch.tensor(
            [self.tokenizer.cls_token_id, self.tokenizer.sep_token_id], device=self.device
        )

    def __call__(self, pairs: Sequence[Pair]) -> list[list[float]]:
        """BERTScore's F1 for each pair (Zhang et al., 2020), with no word weights and no rescaling."""
        texts = list(dict.fromkeys(text for pair in pairs for text in pair))
        embedded: dict[str, list[torch.Tensor]] = {}
        for batch, inputs, outputs in self._outputs([self._prefix + text for text in texts]):
            vectors = torch.nn.functional.normalize(outputs.last_hidden_state, dim=-1)
            counted = ~torch.isin(inputs["input_ids"], self._marks)
            embedded |= {texts[place]: each for place, *each in zip(batch, vectors, counted, strict=True)}
        scores = []
        for (ours, our_words), (theirs, their_words) in (map(embedded.__getitem__, pair) for pair in pairs):
            cosines = ours @ theirs.T
            precision, recall = cosines.amax(dim=1)[our_words].mean(), cosines.amax(dim=0)[their_words].mean()
            scores.append(2 * precision * recall / (precision + recall))
        return torch.stack(scores).nan_to_num(0).clamp(-1, 1)[:, None].tolist()
