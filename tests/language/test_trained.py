"""LLada, FSDAM and GazeXplain, on tiny backbones."""

import shutil

import pytest
import torch
from accelerate import Accelerator
from gaze.footage import clips_of
from language.tiny import FAMILIES
from safetensors.torch import load_file
from torch.testing import assert_close
from torch.utils.data import default_collate

import drivegaze
from drivegaze import InputError
from drivegaze_baselines.devices import Placement
from drivegaze_baselines.language.backbone import LanguageBackbone
from drivegaze_baselines.language.conversation import FOUR_SENTENCES
from drivegaze_baselines.language.models import gazexplain, llada
from drivegaze_baselines.language.training import open_for_training
from drivegaze_baselines.training.examples import Examples
from drivegaze_baselines.training.job import Start
from drivegaze_baselines.training.loop import Loop

CPU = Placement.chosen("cpu")
BRIEFLY = {"epochs": 1, "accumulation": 1, "clips_per_epoch": "all", "batch_size": 2, "device": "cpu"}


@pytest.fixture(scope="module", autouse=True)
def narrow_heads():
    """They have tens of millions of weights, on any backbone."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(llada, "WIDTH", 32)
        patch.setattr(llada, "BLOCKS", (16, 16, 8, 8))
        patch.setattr(gazexplain, "WIDTH", 32)
        patch.setattr(gazexplain, "GRID", 6)
        yield


@pytest.fixture(scope="module")
def pair():
    demo = drivegaze.open_dataset("demo", split="train")
    return demo.keeping(demo.frames.iloc[[20, 100]], "two frames")


@pytest.fixture(scope="module")
def held_out():
    return drivegaze.open_dataset("demo", split="val").subset(limit=1)


@pytest.fixture(scope="module")
def fsdam(tiny, pair, held_out, tmp_path_factory):
    path = tmp_path_factory.mktemp("fsdam") / "fsdam.safetensors"
    drivegaze.train("fsdam", pair, path, validation=held_out, backbones=[tiny("llava")], **BRIEFLY)
    return path


def opened(name, folder, dataset, **options):
    torch.manual_seed(0)
    model = open_for_training(name, Start(None, [folder], options, CPU, dataset, dataset))
    examples = Examples(model, dataset)
    return model, default_collate([examples.example(position) for position in range(len(examples))])


def reached(model, batch):
    """For each term of the loss, the parts of the network that its gradient reaches."""
    (pictures, *questions), (truths, *parts) = batch
    frames = model.frames(pictures, questions[0] if questions else ())
    terms = model.losses(frames, truths, list(zip(*parts, strict=True)))
    names, tensors = zip(*model.network.named_parameters(), strict=True)
    found, unreached = {}, set(names)
    for term, loss in terms.items():
        gradients = torch.autograd.grad(loss, tensors, retain_graph=True, allow_unused=True)
        own = {name for name, gradient in zip(names, gradients, strict=True) if gradient is not None}
        found[term], unreached = {name.partition(".")[0] for name in own}, unreached - own
    assert not unreached
    return found


def learning_in_backbone(model):
    return {
        name.partition(".lora_")[0].rpartition(".")[2] if "lora" in name else name.split(".")[-2]
        for name, tensor in model.backbone.model.named_parameters()
        if tensor.requires_grad and ("lora" not in name or "vision" not in name or pytest.fail(name))
    }


ALIGNED = {"gaze", "align_visual", "align_text"}


@pytest.mark.parametrize(
    ("switches", "caption", "alignment"),
    [
        ({}, {"lora", "prefix", "caption_attention"}, ALIGNED | {"gaze_attention"}),
        ({"cross_attention": "shared"}, {"lora", "prefix", "attention"}, ALIGNED | {"attention"}),
        ({"cross_attention": "off"}, {"lora", "prefix"}, ALIGNED),
        ({"prefix": False, "alignment": False}, {"lora"}, None),
        ({"lora": False, "alignment": False}, {"prefix", "caption_attention"}, None),
        ({"caption": False}, None, ALIGNED | {"gaze_attention"}),
    ],
)
def test_fsdams_gradients_reach_exactly_what_it_trains(switches, caption, alignment, tiny, pair):
    model, batch = opened("fsdam", tiny("llava"), pair, **switches)
    expected = {"gaze": {"gaze"}, "caption": caption, "alignment": alignment}
    assert reached(model, batch) == {term: parts for term, parts in expected.items() if parts}
    adapted = {"q_proj", "k_proj", "v_proj", "o_proj"} if "lora" in (caption or ()) else set()
    assert learning_in_backbone(model) == adapted


def test_lladas_gradients_reach_exactly_what_it_trains(tiny, pair):
    model, batch = opened("llada", tiny("llava"), pair)
    words = {"lora", "embeddings", "head"}
    assert reached(model, batch) == {
        "map": {"lora", "embeddings", "query", "decoder"},
        "what": words,
        "why": words,
    }
    assert learning_in_backbone(model) == {"q_proj", "v_proj", "embed_tokens", "lm_head"}


def test_gazexplains_gradients_reach_exactly_what_it_trains(tiny, pair):
    model, batch = opened("gazexplain", tiny("llava"), pair)
    words = {"lora", "prefix", "regions"}
    assert reached(model, batch) == {"map": {"regions"}, "text": words, "alignment": words | {"align"}}
    assert learning_in_backbone(model) == {"q_proj", "k_proj", "v_proj", "o_proj"}


@torch.no_grad()
def test_lladas_map_comes_from_before_its_token_and_never_from_the_answer(tiny, pair):
    model, ((pictures, questions), (truths, *_)) = opened("llada", tiny("llava"), pair)
    frames, queried = model.frames(pictures, questions), []
    model.network["query"].register_forward_pre_hook(lambda _, inputs: queried.append(inputs[0]))
    model.losses(frames, truths, [("A car. ", "To stop."), ("The road, far ahead. ", "")])
    model.predict(frames, with_texts=False)
    before = model.prompts(frames, [[llada.LEAD_IN.removesuffix(llada.TOKEN)]] * 2)
    expected = torch.stack([own[-1] for own in model.backbone.states(before)])
    assert_close(queried, [expected, expected], atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("name", "family"),
    [
        *(("llada", each) for each in FAMILIES),
        ("fsdam", "qwen"),
        ("fsdam", "llava-next"),
        ("gazexplain", "qwen"),
    ],
)
def test_a_checkpoint_predicts_as_the_model_that_was_trained(
    name, family, tiny, pair, held_out, tmp_path, monkeypatch
):
    loops, end_epoch = [], Loop._end_epoch
    monkeypatch.setattr(Loop, "_end_epoch", lambda loop, *rest: loops.append(loop) or end_epoch(loop, *rest))
    settings = BRIEFLY | {"warm_up": 0, "learning_rate": 1e-3, "options": {"max_tokens": 6}}
    drivegaze.train(name, pair, tmp_path / "own", validation=held_out, backbones=[tiny(family)], **settings)
    trained, model = loops[0].model, drivegaze.load_model(name, weights=tmp_path / "own", device="cpu")
    learning = {key for key, _ in trained.network.named_parameters()}
    assert {
        key for key in load_file(tmp_path / "own") if "running" not in key and "batches" not in key
    } == learning

    clips = clips_of(drivegaze.open_dataset("demo"), model.card, [3, 90])
    for clip, prediction in zip(clips, model.predict(clips), strict=True):
        with torch.no_grad():
            [image], [text] = trained.predict(trained.frames([trained.picture([clip.image])], ()), True)
        assert_close(torch.tensor(prediction.map), image, rtol=1e-3, atol=1e-7)
        assert (prediction.text, image.shape) == (text, trained.map_size)


@pytest.mark.parametrize("name", ["fsdam", "llada", "gazexplain"])
def test_each_learns_a_map_and_an_answer_for_each_of_two_frames(name, tiny, pair):
    switches = {"alignment": False, "beams": 1} if name == "fsdam" else {}
    model, ((pictures, questions), (truths, *_)) = opened(name, tiny("llava"), pair, **switches)
    batch = (pictures, questions), (truths, ["The road ", "A cyclist "], ["ahead.", "on the left."])
    recipe = model.recipe.model_copy(update={"learning_rate": 3e-3, "adapter_rate": 3})
    loop = Loop(model, recipe, 0, CPU, Accelerator(cpu=True))
    if name == "fsdam":  # its convolutions are slow, and learn at a lower rate
        model.network["gaze"] = torch.nn.Sequential(model.network["gaze"][0], torch.nn.Upsample(64))
    for _ in range(12):
        model.network.train()
        for _ in range(10):
            loop.step([batch])
        model.network.eval()
        with torch.no_grad():
            _, texts = model.predict(model.frames(pictures, questions), True)
        if texts == ["The road ahead.", "A cyclist on the left."]:
            return
    pytest.fail(f"{name} writes {texts}")


def test_the_result_says_which_backbone_and_regime(fsdam, cli):
    [result] = cli(f"run fsdam -d demo --limit 2 --weights {fsdam} --option max_tokens=4 --json").json
    card = drivegaze.Result.load(result["path"]).record.card
    assert (card.name, card.backbone) == ("fsdam-full-on-tiny-llava", "tiny-llava")
    assert (card.regime, card.training_data) == ("full", ("demo/train",))
    assert {"kld", "cider_r"} <= result["overall"].keys()


def test_for_maps_alone_fsdam_loads_no_language_model(fsdam):
    demo = drivegaze.open_dataset("demo").subset(limit=2)
    whole, asked, told = (
        drivegaze.load_model("fsdam", weights=fsdam, max_tokens=2, **more)
        for more in ({}, {"outputs": "map"}, {})
    )
    without_texts = demo.subset(limit=2).keeping(demo.frames[:1], "one")
    without_texts.gives = frozenset({"map"})
    drivegaze.evaluate(told, without_texts)
    scores = [drivegaze.evaluate(model, demo).scores["kld"].tolist() for model in (whole, asked)]
    assert scores[0] == scores[1]
    assert [len(each.model.backbone.decoder.layers) for each in (whole, asked, told)] == [2, 0, 0]


def test_frozen_features_are_computed_once(tiny, pair, held_out, tmp_path, monkeypatch):
    monkeypatch.setenv("DRIVEGAZE_CACHE", str(tmp_path / "cache"))
    seen, see = [], LanguageBackbone.encode
    monkeypatch.setattr(
        LanguageBackbone, "encode", lambda backbone, picture: seen.append(1) or see(backbone, picture)
    )

    def run(name, **options):
        seen.clear()
        settings = BRIEFLY | {"epochs": 2, "backbones": [tiny("smolvlm")], "options": options}
        drivegaze.train("llada", pair, tmp_path / name, validation=held_out, **settings)
        return len(seen)

    assert [run("plain", feature_cache=0, recompute=True), run("first"), run("again")] == [
        7,
        4,
        0,
    ]  # a blank picture gives the size
    assert_close(load_file(tmp_path / "plain"), load_file(tmp_path / "again"), atol=0, rtol=0)


@pytest.mark.parametrize("name", ["llada", "gazexplain"])
def test_half_precision_trains_float32_weights_and_runs(name, tiny, pair, held_out, tmp_path):
    settings = BRIEFLY | {"backbones": [tiny("qwen")], "precision": "bfloat16", "validation": held_out}
    drivegaze.train(name, pair, tmp_path / "half", **settings)
    assert {tensor.dtype for tensor in load_file(tmp_path / "half").values()} <= {torch.float32, torch.int64}
    model = drivegaze.load_model(
        name, weights=tmp_path / "half", precision="bfloat16", max_tokens=2, device="cpu"
    )
    assert drivegaze.evaluate(model, held_out).scores["kld"].notna().all()


def test_fsdam_refuses_a_batch_with_nothing_to_contrast(tiny, pair, held_out, tmp_path):
    settings = BRIEFLY | {"backbones": [tiny("llava")], "validation": held_out, "batch_size": 1}
    with pytest.raises(InputError, match="--batch-size of at least 2"):
        drivegaze.train("fsdam", pair, tmp_path / "never", **settings)


def test_one_training_question_is_kept_and_several_are_followed(tiny, pair):
    def asked(questions):
        dataset = pair.whole.keeping(pair.frames.assign(question=questions), "other questions")
        model, ((pictures, _), _) = opened("llada", tiny("llava"), dataset)
        return model.frames(pictures, ["At test?", ""]).questions

    assert asked(["Why?", "Why?"]) == ["Why?", "Why?"]
    assert asked(["Why?", "Where?"]) == ["At test?", "Why?"]
    assert asked(["", ""]) == [FOUR_SENTENCES] * 2


def test_without_texts_fsdam_learns_maps_and_the_others_say_what_they_need(tiny, pair):
    bare = pair.whole.keeping(pair.frames.drop(columns=["references", "question"]), "no texts")
    bare.gives = frozenset({"map"})
    model, batch = opened("fsdam", tiny("llava"), bare)
    assert (model.card.outputs, reached(model, batch)) == (("map",), {"gaze": {"gaze"}})
    with pytest.raises(InputError, match=r"llada learns from texts too.*drivegaze curate"):
        opened("llada", tiny("llava"), bare)


def test_without_maps_fsdam_learns_texts_and_the_others_say_what_they_need(tiny, pair, tmp_path):
    bare = pair.whole.keeping(pair.frames, "no maps")
    bare.gives, bare.variant = frozenset({"text"}), "no maps"
    model, batch = opened("fsdam", tiny("llava"), bare)
    assert reached(model, batch) == {"caption": {"lora", "prefix", "caption_attention"}}
    model.save(tmp_path / "own", {})
    result = drivegaze.evaluate(drivegaze.load_model("fsdam", weights=tmp_path / "own", max_tokens=2), pair)
    assert (result.record.card.outputs, result.record.flags) == (("text",), {"cut off": 2})
    with pytest.raises(InputError, match="trained on texts alone"):
        drivegaze.load_model("fsdam", weights=tmp_path / "own", outputs="map")
    with pytest.raises(InputError, match="gazexplain learns from maps too"):
        opened("gazexplain", tiny("llava"), bare)
    with pytest.raises(InputError, match="gaze=false needs alignment=false"):
        opened("fsdam", tiny("llava"), pair, gaze=False)


def test_a_checkpoint_keeps_to_the_commit_of_its_backbone(tiny, pair, held_out, tmp_path, monkeypatch):
    first, second = (shutil.copytree(tiny("llava", seed), tmp_path / (str(seed) * 40)) for seed in (0, 1))
    latest = first
    monkeypatch.setattr(
        "drivegaze_baselines.hub.snapshot_download",
        lambda name, allow_patterns, revision: tmp_path / revision if revision else latest,
    )
    drivegaze.train("fsdam", pair, tmp_path / "own", validation=held_out, backbones=["some/one"], **BRIEFLY)
    latest = second

    def revisions(name, **options):
        result = drivegaze.evaluate(name, held_out, options=options | {"max_tokens": 1})
        return result.record.provenance.hub_revisions

    assert revisions("fsdam", weights=tmp_path / "own") == {"some/one": first.name}
    assert revisions("fsdam", weights=tmp_path / "own", backbone=first) == {"some/one": first.name}
    assert revisions("center+llava", backbone="some/one") == {"some/one": second.name}
    assert revisions("llava", backbone=first) == {}


def test_weights_that_do_not_belong_are_refused(fsdam, tiny, tmp_path):
    def refused(name, **options):
        with pytest.raises(InputError) as error:
            drivegaze.load_model(name, **options)
        return str(error.value)

    assert "drivegaze train fsdam" in refused("fsdam")
    assert "holds weights for fsdam, not llada" in refused("llada", weights=fsdam)
    assert "not a checkpoint of fsdam" in refused("fsdam", weights=tiny("llava") / "model.safetensors")
    assert "was trained on the backbone tiny-llava" in refused(
        "fsdam", weights=fsdam, backbone=tiny("llava", 1)
    )
    assert "Unknown option of fsdam: 'lora'" in refused("fsdam", weights=fsdam, lora=False)
    (tmp_path / "a").mkdir()
    moved = shutil.copy(fsdam, tmp_path / "a")
    assert "--option backbone=FOLDER" in refused("fsdam", weights=moved)
    elsewhere = shutil.copytree(tiny("llava"), tmp_path / "renamed")
    assert drivegaze.load_model("fsdam", weights=moved, backbone=elsewhere).card.backbone == "tiny-llava"
