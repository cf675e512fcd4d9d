"""Metrics that judge a text's meaning with a pretrained model. Nothing here imports torch until it must."""

from drivegaze_baselines.meaning.bertscore import bertscore_by
from drivegaze_baselines.meaning.inference import contradiction_by, entailment_by

__all__ = ["bertscore_by", "contradiction_by", "entailment_by"]

JUDGE = "cross-encoder/nli-deberta-v3-small", "fa2804872c3b4bd748f38c0185cc85775361e735"
ENCODER = "FacebookAI/roberta-large", "722cf37b1afa9454edce342e7895e588b6ff1d59"

entailment = entailment_by(*JUDGE)
contradiction = contradiction_by(*JUDGE)
bertscore = bertscore_by(*ENCODER, layer=17)
bertscore_legacy = bertscore_by(*ENCODER, layer=17, leading_space=True)
