"""SmolVLM-256M on the CPU, in float32, beside its plain forms."""

import time

import pytest

torch = pytest.importorskip("torch")

from language.tiny import SMOLVLM  # noqa: E402
from transformers import AutoModelForImageTextToText, AutoProcessor  # noqa: E402

import drivegaze  # noqa: E402
from drivegaze.captioner import Question  # noqa: E402
from drivegaze_baselines.training.loop import Loop  # noqa: E402

TOKENS, FRAMES, PLAIN_FRAMES = 128, 16, 3


def test_batched_generation(benchmark):
    demo = drivegaze.open_dataset("demo")
    question = demo.frames["question"][0]
    pictures = [demo.pictures("test-01").fetch(10 * number)() for number in range(FRAMES)]

    processor = AutoProcessor.from_pretrained(SMOLVLM)
    plain = AutoModelForImageTextToText.from_pretrained(SMOLVLM, dtype=torch.float32)
    messages = [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": question}]}]
    prompt, expected = processor.apply_chat_template(messages, add_generation_prompt=True), []
    start = time.perf_counter()
    for picture in pictures[:PLAIN_FRAMES]:
        inputs = processor(text=prompt, images=[picture], do_image_splitting=False, return_tensors="pt")
        written = plain.generate(**inputs, min_new_tokens=TOKENS, max_new_tokens=TOKENS)
        expected.append(processor.decode(written[0, -TOKENS:], skip_special_tokens=True).strip())
    plain_seconds = (time.perf_counter() - start) / PLAIN_FRAMES

    model = drivegaze.load_model("qwen-vl", backbone=SMOLVLM, device="cpu", max_tokens=TOKENS)
    model.chat.backbone.model.generation_config.min_new_tokens = TOKENS
    questions = [Question([picture], question) for picture in pictures]
    answers = benchmark.pedantic(lambda: list(model.answer(questions)))
    seconds = benchmark.stats["mean"] / FRAMES
    benchmark.extra_info.update(
        seconds_per_frame=seconds, plain=plain_seconds, speed_up=plain_seconds / seconds
    )
    assert answers[:PLAIN_FRAMES] == expected
    assert plain_seconds / seconds >= 2


def test_fsdams_later_epochs_with_the_feature_cache(benchmark, tmp_path, monkeypatch):
    monkeypatch.setenv("DRIVEGAZE_CACHE", str(tmp_path / "cache"))
    training = drivegaze.open_dataset("demo", split="train")
    settings = {"validation": drivegaze.open_dataset("demo", split="val"), "validation_frames": 2, "shots": 8}
    settings |= {"backbones": [SMOLVLM], "device": "cpu"}
    starts, ends, train, end_epoch = [], [], Loop._train, Loop._end_epoch
    monkeypatch.setattr(Loop, "_train", lambda *given: starts.append(time.perf_counter()) or train(*given))
    monkeypatch.setattr(
        Loop, "_end_epoch", lambda *given: end_epoch(*given) or ends.append(time.perf_counter())
    )

    def last_epoch(name, epochs, **options):
        drivegaze.train("fsdam", training, tmp_path / name, epochs=epochs, options=options, **settings)
        return ends[-1] - starts[-1]

    plain_seconds = last_epoch("plain", 1, feature_cache=0)  # without the cache, all epochs are alike
    seconds = benchmark.pedantic(last_epoch, ("cached", 2))
    benchmark.extra_info.update(
        seconds_per_epoch=seconds, plain=plain_seconds, speed_up=plain_seconds / seconds
    )
    assert plain_seconds / seconds >= 1.5
