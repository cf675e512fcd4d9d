"""The entry points and cards of the language models. This module imports no torch."""

from pathlib import Path

from drivegaze import ModelCard, ModelEntry

CARDS: dict[str, ModelCard] = {}
_PACKAGE = "drivegaze_baselines.language"


def _card(name: str, summary: str, backbone: str, citation: str, **facts: object) -> ModelCard:
    given = {"name": name, "summary": summary, "backbone": backbone, "citation": citation}
    return ModelCard.model_validate(given | {"inputs": ["video"]} | facts)


def _prompted(name: str, summary: str, backbone: str, citation: str) -> ModelEntry:
    needs = "the models extra and a download, or an endpoint"
    CARDS[name] = _card(name, summary, backbone, citation, outputs=["text"], regime="zero-shot", needs=needs)
    return ModelEntry(CARDS[name], f"{_PACKAGE}.prompted:open_prompted", arguments=(name,), extra="models")


def _trained(key: str, name: str, summary: str, backbone: str, citation: str, regime: str) -> ModelEntry:
    needs = "the models extra; training"
    CARDS[key] = _card(name, summary, backbone, citation, outputs=["map", "text"], regime=regime, needs=needs)
    return ModelEntry(
        CARDS[key], f"{_PACKAGE}.predictor:TrainedPredictor", f"{_PACKAGE}.training:train", (key,), "models"
    )


def backbone_name(source: str) -> str:
    """The name to record for a backbone: its Hub id, or its folder without the path."""
    folder = Path(source).expanduser()
    return folder.resolve().name if folder.is_dir() or folder.is_absolute() else source


def loaded_card(key: str, backbone: str, variant: str = "", **facts: object) -> ModelCard:
    """The card of a loaded model. Another backbone or `variant` changes its name, and so its row."""
    usual = CARDS[key]
    base = "" if backbone == usual.backbone else f"on-{backbone.rstrip('/').rpartition('/')[2][:48].strip()}"
    name = "-".join(filter(None, (usual.name, variant, base)))
    return usual.model_copy(update={"name": name, "backbone": backbone} | facts)


_LLAVA_NEXT = "llava-hf/llava-v1.6-mistral-7b-hf"

QWEN_VL = _prompted(
    "qwen-vl",
    "Qwen2.5-VL, prompted",
    "Qwen/Qwen2.5-VL-7B-Instruct",
    "Bai et al. Qwen2.5-VL Technical Report. arXiv:2502.13923",
)
LLAVA = _prompted(
    "llava",
    "LLaVA-NeXT, prompted",
    _LLAVA_NEXT,
    "Liu, Li, Wu and Lee. Visual Instruction Tuning. NeurIPS 2023",
)
LLADA = _trained(
    "llada",
    "llada",
    "LLaVA, with a map decoded from one token",
    "llava-hf/llava-1.5-7b-hf",
    "Zhou et al. Where, What, Why: Towards Explainable Driver Attention Prediction. ICCV 2025",
    "full",
)
FSDAM = _trained(
    "fsdam",
    "fsdam",
    "A gaze and a caption pathway on a frozen LLaVA-NeXT",
    _LLAVA_NEXT,
    "Hamid et al. FSDAM: Few-Shot Driving Attention Modeling via Vision-Language Coupling. arXiv:2511.12708",
    "few-shot",
)
GAZEXPLAIN = _trained(
    "gazexplain",
    "gazexplain-adaptation",
    "Our adaptation of a scanpath model: a query per region",
    "HuggingFaceTB/SmolVLM-256M-Instruct",
    "Adapted from Chen, Jiang and Zhao. GazeXplain: Learning to Predict Natural Language Explanations of "
    "Visual Scanpaths. ECCV 2024",
    "full",
)
