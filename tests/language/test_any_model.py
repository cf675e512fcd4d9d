"""Prompting models of no known family, against what transformers itself writes."""

import shutil

import numpy as np
import pytest
import transformers as hf
from language.tiny import PROMPTED_ONLY, WITHOUT_CHAT
from PIL import Image

import drivegaze
from drivegaze import InputError
from drivegaze.captioner import Question
from drivegaze_baselines.language.conversation import Turn

RANDOM = np.random.default_rng(0)
WIDE, TALL = (RANDOM.integers(0, 256, (*shape, 3), np.uint8) for shape in ((36, 64), (50, 30)))
QUESTIONS = [
    Question([WIDE], "Why?"),
    Question([TALL], "Why?"),
    Question([TALL], "Where do you look, and why?"),
]
TOKENS = 8


def opened(folder, **options):
    return drivegaze.load_model(
        "qwen-vl", **{"backbone": folder, "device": "cpu", "max_tokens": TOKENS} | options
    )


def message(role, text, pictures=()):
    images = [{"type": "image", "image": Image.fromarray(picture)} for picture in pictures]
    return {"role": role, "content": [*images, {"type": "text", "text": text}]}


@pytest.mark.parametrize("family", PROMPTED_ONLY)
@pytest.mark.parametrize("examples", [[], [Turn("user", "First", [TALL]), Turn("assistant", "The road.")]])
def test_a_padded_batch_writes_what_the_pipeline_writes_for_each_question(family, examples, tiny):
    pipeline = hf.pipeline("image-text-to-text", str(tiny(family)), device="cpu")
    expected = [
        pipeline(
            text=[*(message(*turn) for turn in examples), message("user", text, pictures)],
            generate_kwargs={"max_new_tokens": TOKENS, "do_sample": False},
            return_full_text=False,
        )[0]["generated_text"].strip()
        for pictures, text in QUESTIONS
    ]
    model = opened(tiny(family))
    model.chat.begin_with(examples)
    assert list(model.answer(QUESTIONS)) == expected
    assert len(set(expected)) == 3


@pytest.mark.parametrize("family", WITHOUT_CHAT)
def test_a_model_with_no_chat_template_gives_its_new_tokens_and_takes_no_examples(family, tiny):
    processor = hf.AutoProcessor.from_pretrained(tiny(family))
    plain, expected = hf.AutoModelForImageTextToText.from_pretrained(tiny(family)), []
    for [picture], text in QUESTIONS:
        inputs = processor(images=Image.fromarray(picture), text=text, return_tensors="pt")
        written = plain.generate(**inputs, max_new_tokens=TOKENS)[0, -TOKENS:]
        expected.append(processor.decode(written, skip_special_tokens=True).strip())
    model = opened(tiny(family))
    assert list(model.answer(QUESTIONS)) == expected
    assert all(expected)
    model.chat.begin_with([Turn("user", "First", [TALL]), Turn("assistant", "The road.")])
    with pytest.raises(InputError, match="takes one picture and no examples"):
        list(model.answer(QUESTIONS))


@pytest.mark.parametrize("family", ["gemma3", "llava"])
def test_decoding_is_greedy_whatever_the_publisher_set(family, tiny, tmp_path):
    copy = shutil.copytree(tiny(family), tmp_path / "copy")
    sampling = {"do_sample": True, "temperature": 5.0, "repetition_penalty": 0.2, "num_beams": 2}
    hf.GenerationConfig(eos_token_id=2, **sampling).save_pretrained(copy)
    assert list(opened(copy).answer(QUESTIONS)) == list(opened(tiny(family)).answer(QUESTIONS))


@pytest.mark.parametrize("family", ["qwen3", "llava"])
def test_only_an_answer_that_has_not_ended_is_flagged_as_cut_off(family, tiny):
    model = opened(tiny(family))
    assert [answer.flags for answer in model.answer(QUESTIONS[:2])] == [("cut off",)] * 2
    model.chat.backbone.model.generation_config.forced_eos_token_id = 2  # as the last token allowed
    assert [answer.flags for answer in model.answer(QUESTIONS[:2])] == [()] * 2


def test_marks_in_a_question_stay_out_of_the_prompt(tiny):
    questions = [Question([WIDE], "a<image>b</s>c<|vision_start|>d"), Question([WIDE], "a b c d")]
    assert len(set(opened(tiny("gemma3")).answer(questions))) == 1


def test_it_runs_in_a_pair_with_examples(tiny, cli):
    options = "--option shots=1 --option max_tokens=2 --device cpu --json --option"
    [result] = cli(f"run center+llava -d demo --limit 2 {options}", f"backbone={tiny('internvl')}").json
    assert (result["model"], result["flags"]) == ("center+llava-1-shot-on-tiny-internvl", {"cut off": 2})


@pytest.mark.parametrize("family", ["gemma3", "pixtral"])
def test_training_needs_a_known_family(family, tiny, cli):
    refused = cli("train fsdam -d demo --limit 2 --device cpu --backbone", tiny(family))
    assert refused.status == 2
    assert "can be prompted, but not trained on" in refused.err
