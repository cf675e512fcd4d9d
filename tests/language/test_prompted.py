"""Prompted models and pairs on this machine: tiny random backbones, and SmolVLM's real weights."""

import json

import pytest
from gaze.footage import flags
from huggingface_hub import model_info
from language.tiny import FAMILIES, SMOLVLM


def texts(folder):
    return [json.loads(line)["prediction"] for line in (folder / "texts.jsonl").read_text().splitlines()]


@pytest.fixture(scope="module")
def captions(shared):
    """The options that name 14 real frames, which have references and no maps."""
    folder = shared / "data" / "bdda-captions" / "Test Set"
    return "--truth", folder / "test_llava.json", "-D", f"frames={folder / 'test'}", "-D", "only=frames"


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(
    ("model", "name"),
    [
        ("qwen-vl", "qwen-vl"),
        ("llava --option shots=2 --option examples=demo", "llava-2-shot"),
        ("center+llava", "center+llava"),
    ],
)
def test_batched_and_single_answers_agree(family, model, name, tiny, cli, tmp_path):
    for size in (1, 3):
        [result] = cli(
            f"run {model} -d demo --every 50 --limit 3 --save {size} --device cpu --json",
            *("--option", f"backbone={tiny(family)}", "--option", f"batch_size={size}"),
            *("--option", "max_tokens=8"),
        ).json
    assert texts(tmp_path / "1") == texts(tmp_path / "3")
    assert (result["model"], result["frames"]) == (f"{name}-on-tiny-{family}", 3)


@pytest.mark.parametrize("gaze", ["center", "cdnn"])
def test_a_pair_describes_frames_that_have_no_true_maps(gaze, captions, tiny, cli):
    options = {"backbone": tiny("qwen"), "max_tokens": 2}
    options |= {"weights": "seeded", "gaze.size": [24, 40]} if gaze == "cdnn" else {}
    [result] = cli(f"run {gaze}+qwen-vl --json", *captions, *flags(options)).json
    assert (result["frames"], "kld" in result["overall"]) == (14, False)


def test_smolvlm_describes_real_frames_alike_in_a_batch_and_alone(captions, cli, tmp_path):
    for size in (1, 2):
        [result] = cli(
            f"run qwen-vl --limit 2 --save {size} --device cpu --json",
            *captions,
            *("--option", f"backbone={SMOLVLM}", "--option", f"batch_size={size}"),
            *("--option", "max_tokens=16", "--option", "prompt=Describe this picture."),
        ).json
    assert texts(tmp_path / "1") == texts(tmp_path / "2")
    assert all(any(word in text for word in ("road", "street", "car")) for text in texts(tmp_path / "2"))
    assert result["model"] == "qwen-vl-on-SmolVLM-256M-Instruct"
    assert result["overall"]["meteor"] > 0
    assert result["hub_revisions"] == {SMOLVLM: model_info(SMOLVLM).sha}
