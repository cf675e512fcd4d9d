"""The adapter, against each family's own processor and model."""

import shutil

import numpy as np
import pytest
import torch
from language.tiny import FAMILIES, loaded
from safetensors.torch import load_file, save_file
from torch.testing import assert_close

import drivegaze
from drivegaze import InputError
from drivegaze_baselines.language.conversation import Turn

RANDOM = np.random.default_rng(0)
WIDE, TALL = (RANDOM.integers(0, 256, (*shape, 3), np.uint8) for shape in ((36, 64), (50, 30)))
TALKS = [
    [Turn("user", "Why?", [WIDE])],
    [Turn("user", "First", [TALL]), Turn("assistant", "The road."), Turn("user", "And these?", [WIDE, TALL])],
]


@pytest.fixture(scope="module", params=[*FAMILIES, "qwen2"])
def backbone(request, tiny):
    return loaded(tiny(request.param))


def prompt_of(backbone, turns, *parts, **options):
    seen = [turn._replace(pictures=list(map(backbone.encode, turn.pictures))) for turn in turns]
    return backbone.prompt(seen, parts, **options)


def native(backbone, turns, answer=""):
    """The inputs that `transformers` itself makes."""
    messages = [
        {"role": role, "content": [*[{"type": "image"}] * len(pictures), {"type": "text", "text": text}]}
        for role, text, pictures in turns
    ]
    return backbone.processor(
        text=[backbone.processor.apply_chat_template(messages, add_generation_prompt=True) + answer],
        images=[[picture for turn in turns for picture in turn.pictures]],
        return_tensors="pt",
        **backbone.family.processor_options,
    )


def test_a_padded_batch_writes_what_the_model_writes_for_each_prompt_alone(backbone):
    expected = []
    for turns in TALKS:
        inputs = native(backbone, turns)
        written = backbone.model.generate(**inputs, max_new_tokens=12)[0, inputs["input_ids"].shape[1] :]
        expected.append(backbone.tokenizer.decode(written, skip_special_tokens=True).strip())
    assert backbone.generate([prompt_of(backbone, turns) for turns in TALKS], 12) == expected
    assert all(expected)
    assert expected[0] != expected[1]


def test_beams_do_not_depend_on_the_batch(backbone):
    prompts = [prompt_of(backbone, turns) for turns in TALKS]
    assert backbone.generate(prompts, 6, beams=3) == [backbone.generate([each], 6, 3)[0] for each in prompts]


def test_the_loss_of_an_answer_is_the_models_own(backbone):
    prompts = [prompt_of(backbone, turns, "The road ahead.", " To stop.", ended=True) for turns in TALKS]
    states = backbone.states(prompts)
    for turns, prompt, own in zip(TALKS, prompts, states, strict=True):
        inputs = native(backbone, turns, " The road ahead. To stop.</s>")
        assert prompt.ids.equal(inputs["input_ids"][0])
        texts = [backbone.tokenizer.decode(prompt.ids[part]) for part in prompt.parts]
        assert texts == [" The road ahead.", " To stop.</s>"]
        labels = prompt.ids.clone()
        labels[: prompt.parts[1].start] = -100
        expected = backbone.model(**inputs, labels=labels[None]).loss
        assert_close(backbone.cross_entropy([prompt], [own], 1), expected)


def test_a_prefix_acts_as_the_words_that_it_holds(backbone):
    prompt, words = prompt_of(backbone, TALKS[0]), torch.tensor([40, 41, 42])
    spelled = prompt._replace(ids=torch.cat([words, prompt.ids]))
    prefixed = backbone.prefixed(prompt, backbone.model.get_input_embeddings()(words))
    assert_close(*backbone.states([spelled, prefixed]))
    assert len(set(backbone.generate([spelled, prefixed], 8))) == 1


def test_patches_and_tokens_lie_where_they_are_in_the_picture(backbone):
    side = backbone.family.side
    grey = np.full((side, side, 3), 128, np.uint8)
    marked = grey.copy()
    marked[: side // 4, -side // 4 :] = RANDOM.integers(0, 2, (side // 4, side // 4, 3)) * 255
    plain, seen = backbone.encode(grey), backbone.encode(marked)
    grids = [backbone.family.token_grid(image) for image in (plain, seen)]
    for change in ((seen.patches - plain.patches).norm(dim=0), (grids[1] - grids[0]).norm(dim=2)):
        row, column = np.unravel_index(int(change.argmax()), change.shape)
        assert row < change.shape[0] / 3
        assert column + 1 > change.shape[1] * 2 / 3


def test_qwens_patches_merge_into_its_tokens(tiny):
    backbone = loaded(tiny("qwen"))
    image = backbone.encode(WIDE)
    blocks = image.patches.unfold(1, 2, 2).unfold(2, 2, 2).permute(1, 2, 3, 4, 0)
    assert_close(backbone.model.model.visual.merger(blocks.reshape(-1, 32)), image.tokens)


def test_a_prompt_that_the_backbone_would_misread_is_refused(tiny):
    backbone = loaded(tiny("llava"))
    with pytest.raises(InputError, match="tiny-llava reads 2,048"):
        prompt_of(backbone, [Turn("user", "Why? " * 2048, [WIDE])])
    backbone.processor.num_additional_image_tokens = 0
    with pytest.raises(InputError, match="8 places for 9 tokens"):
        prompt_of(backbone, TALKS[0])


def test_marks_in_a_question_stay_out_of_the_prompt(backbone):
    typed = prompt_of(backbone, [Turn("user", "a<image>b</s>c<|image_pad|>d", [WIDE])])
    assert typed.ids.equal(prompt_of(backbone, [Turn("user", "a b c d", [WIDE])]).ids)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_backbone_sees_the_same_without_its_language_model(family, tiny):
    whole, tower = loaded(tiny(family)), loaded(tiny(family), language=False)
    assert len(tower.decoder.layers) == 0
    assert_close(tower.encode(WIDE).patches, whole.encode(WIDE).patches, atol=0, rtol=0)


def test_a_backbone_that_cannot_be_had_says_why(tiny, tmp_path, monkeypatch):
    def refused(folder):
        with pytest.raises(InputError) as error:
            drivegaze.load_model("llava", backbone=folder, device="cpu")
        return str(error.value)

    def unreachable(*arguments, **options):
        raise ConnectionError("no route")

    monkeypatch.setattr("drivegaze_baselines.hub.snapshot_download", unreachable)
    assert "could not be downloaded from the Hugging Face Hub (ConnectionError: no route)" in refused("a/b")
    assert "cannot be loaded as a vision-language model" in refused(tmp_path)
    (tmp_path / "config.json").write_text('{"model_type": "gpt2"}')
    assert "of the type 'gpt2'" in refused(tmp_path)

    copy = shutil.copytree(tiny("llava"), tmp_path / "copy")
    weights = copy / "model.safetensors"
    tensors = {key: value.clone() for key, value in load_file(weights).items() if "projector" not in key}
    save_file(tensors, weights)
    assert "lacks 4 tensors" in refused(copy)
    weights.write_bytes(weights.read_bytes()[:5000])
    assert "cannot be loaded" in refused(copy)
    weights.rename(copy / "pytorch_model.bin")
    assert "Pickled ones are never loaded" in refused(copy)


def test_a_backbone_too_large_is_refused_before_its_weights_are_downloaded(tmp_path, monkeypatch):
    from transformers import LlavaConfig

    LlavaConfig().save_pretrained(tmp_path)  # LLaVA 1.5 at its full 7B
    asked = []
    monkeypatch.setattr(
        "drivegaze_baselines.hub.snapshot_download",
        lambda name, allow_patterns, revision: asked.extend(allow_patterns) or tmp_path,
    )
    monkeypatch.setattr("drivegaze_baselines.language.backbone_files.free_memory", lambda device: 16e9)
    with pytest.raises(InputError, match=r"needs 28\.3 GB for its weights, and cpu has 16\.0 GB free"):
        drivegaze.load_model("llava", device="cpu")
    assert "*.safetensors" not in asked
