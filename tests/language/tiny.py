"""Tiny backbones with random weights, built from each family's real processor and model classes."""

import torch
import transformers as hf
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

import drivegaze
from drivegaze_baselines.devices import Placement
from drivegaze_baselines.language.backbone import LanguageBackbone
from drivegaze_baselines.language.backbone_files import BackboneFiles

FAMILIES = ("qwen", "llava", "llava-next", "smolvlm")
PROMPTED_ONLY = ("qwen3", "internvl", "gemma3", "pixtral")
WITHOUT_CHAT = ("blip", "blip2", "paligemma")
SMOLVLM = "HuggingFaceTB/SmolVLM-256M-Instruct"
_MARKS = ["<pad>", "<s>", "</s>", "<image>", "<|vision_start|>", "<|vision_end|>", "<|image_pad|>"]
_MARKS += ["<|video_pad|>", "<fake_token_around_image>", "<global-img>", "<end_of_utterance>"]
_TEMPLATE = (
    "{% for message in messages %}{{ message.role }}: {% for part in message.content %}"
    "{% if part.type == 'image' %}PICTURE{% else %}{{ part.text }}{% endif %}{% endfor %}</s>{% endfor %}"
    "{% if add_generation_prompt %}assistant:{% endif %}"
)
_TOWER = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}


def loaded(folder, language=True):
    return LanguageBackbone(BackboneFiles(str(folder), Placement.chosen("cpu"), language), language)


def write_backbone(family, folder, seed=0):
    torch.manual_seed(seed)
    tokenizer = _tokenizer()
    # Weights this large make the output depend on the picture, and keep greedy choices far from ties.
    text = _TOWER | {"vocab_size": len(tokenizer), "num_key_value_heads": 1, "initializer_range": 0.3}
    text |= {"bos_token_id": 1, "eos_token_id": 2, "pad_token_id": 0}
    config, processor = globals()[f"_{family.replace('-', '_')}"](tokenizer, text)
    model = hf.AutoModelForImageTextToText.from_config(config)
    if family not in (*FAMILIES, "qwen2"):  # some start with a projector of zeros, and would be blind
        for matrix in (tensor for tensor in model.parameters() if tensor.ndim > 1):
            matrix.data.normal_(std=0.3)
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder


def _tokenizer():
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(False), decoders.ByteLevel()
    answers = [text for [text] in drivegaze.open_dataset("demo", split="val").references()]
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=500, special_tokens=_MARKS, initial_alphabet=alphabet, show_progress=False
    )
    tokenizer.train_from_iterator(answers, trainer)
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 1)])
    return hf.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, pad_token="<pad>", bos_token="<s>", eos_token="</s>"
    )


def _template(picture="<image>"):
    return {"chat_template": _TEMPLATE.replace("PICTURE", picture)}


def _qwen(tokenizer, text, kind=hf.Qwen2_5_VLConfig, processor=hf.Qwen2_5_VLProcessor, **more):
    rope = {"rope_type": "default", "rope_theta": 100.0, "mrope_section": [2, 3, 3]}
    tower = {"hidden_size": 32, "intermediate_size": 32, "depth": 2, "num_heads": 2, "out_hidden_size": 32}
    tower |= {"patch_size": 2, "window_size": 8, "fullatt_block_indexes": [1], "initializer_range": 0.3}
    marks = {"vision_start_token_id": 4, "vision_end_token_id": 5, "image_token_id": 6, "video_token_id": 7}
    config = kind(text_config=text | {"rope_parameters": rope}, vision_config=tower | more, **marks)
    pictures = hf.Qwen2VLImageProcessor(patch_size=2, size={"shortest_edge": 64, "longest_edge": 600})
    template = _template("<|vision_start|><|image_pad|><|vision_end|>")
    return config, processor(pictures, tokenizer, hf.Qwen2VLVideoProcessor(), **template)


def _qwen2(tokenizer, text):
    del text["eos_token_id"]  # the default is no token of this vocabulary
    return _qwen(tokenizer, text, hf.Qwen2VLConfig, hf.Qwen2VLProcessor, embed_dim=16)


def _clip():
    tower = hf.CLIPVisionConfig(**_TOWER, image_size=24, patch_size=8)
    sizes = {"size": {"shortest_edge": 24}, "crop_size": {"height": 24, "width": 24}}
    counts = {"patch_size": 8, "vision_feature_select_strategy": "default", "num_additional_image_tokens": 1}
    return {"vision_config": tower, "image_token_index": 3}, sizes, counts | _template()


def _llava(tokenizer, text):
    parts, sizes, counts = _clip()
    config = hf.LlavaConfig(text_config=hf.LlamaConfig(**text), **parts)
    return config, hf.LlavaProcessor(hf.CLIPImageProcessor(**sizes), tokenizer, **counts)


def _llava_next(tokenizer, text):
    (parts, sizes, counts), tiles = _clip(), {"image_grid_pinpoints": [[24, 48], [48, 24], [48, 48]]}
    config = hf.LlavaNextConfig(text_config=hf.MistralConfig(**text), **parts, **tiles)
    return config, hf.LlavaNextProcessor(hf.LlavaNextImageProcessor(**sizes, **tiles), tokenizer, **counts)


def _smolvlm(tokenizer, text):
    tower = _TOWER | {"image_size": 32, "patch_size": 8}
    config = hf.Idefics3Config(
        vision_config=tower,
        text_config=hf.LlamaConfig(**text),
        image_token_id=3,
        pad_token_id=0,
        scale_factor=2,
    )
    pictures = hf.Idefics3ImageProcessor(size={"longest_edge": 64}, max_image_size={"longest_edge": 32})
    return config, hf.Idefics3Processor(pictures, tokenizer, image_seq_len=4, **_template())


def _with_marks(tokenizer, **marks):
    """The tokenizer, with the special tokens that a processor asks it for by name."""
    usual = {"pad_token": "<pad>", "bos_token": "<s>", "eos_token": "</s>"}
    return hf.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer.backend_tokenizer, extra_special_tokens=marks, **usual
    )


def _qwen3(tokenizer, text):
    rope = {"rope_type": "default", "rope_theta": 100.0, "mrope_section": [2, 3, 3]}
    tower = {"hidden_size": 32, "intermediate_size": 32, "depth": 2, "num_heads": 2, "out_hidden_size": 32}
    tower |= {"patch_size": 2, "num_position_embeddings": 16, "deepstack_visual_indexes": [0]}
    marks = {"vision_start_token_id": 4, "vision_end_token_id": 5, "image_token_id": 6, "video_token_id": 7}
    text |= {"rope_parameters": rope, "head_dim": 16}
    pictures = hf.Qwen2VLImageProcessor(patch_size=2, size={"shortest_edge": 64, "longest_edge": 600})
    template = _template("<|vision_start|><|image_pad|><|vision_end|>")
    processor = hf.Qwen3VLProcessor(pictures, tokenizer, hf.Qwen3VLVideoProcessor(), **template)
    return hf.Qwen3VLConfig(text_config=text, vision_config=tower, **marks), processor


def _internvl(tokenizer, text):
    edges = {"start_image_token": "<|vision_start|>", "end_image_token": "<|vision_end|>"}
    tokenizer = _with_marks(tokenizer, context_image_token="<image>", video_token="<|video_pad|>", **edges)
    tower = _TOWER | {"image_size": [32, 32], "patch_size": [8, 8]}
    config = hf.InternVLConfig(
        vision_config=tower, text_config=hf.Qwen2Config(**text), image_token_id=3, image_seq_length=4
    )
    pictures = hf.GotOcr2ImageProcessor(size={"height": 32, "width": 32}, max_patches=2)
    videos = hf.InternVLVideoProcessor()
    return config, hf.InternVLProcessor(pictures, tokenizer, videos, image_seq_length=4, **_template())


def _gemma3(tokenizer, text):
    edges = {"boi_token": "<|vision_start|>", "eoi_token": "<|vision_end|>"}
    tokenizer = _with_marks(tokenizer, image_token="<image>", **edges)
    config = hf.Gemma3Config(
        text_config=text | {"head_dim": 16},
        vision_config=_TOWER | {"image_size": 32, "patch_size": 8},
        mm_tokens_per_image=4,
        tie_word_embeddings=False,
        image_token_index=3,
        boi_token_index=4,
        eoi_token_index=5,
    )
    pictures = hf.Gemma3ImageProcessor(size={"height": 32, "width": 32})
    return config, hf.Gemma3Processor(
        pictures, tokenizer, image_seq_length=4, **_template(edges["boi_token"])
    )


def _pixtral(tokenizer, text):
    config = hf.LlavaConfig(
        text_config=hf.MistralConfig(**text),
        vision_config=hf.PixtralVisionConfig(**_TOWER, image_size=32, patch_size=8),
        image_token_index=3,
        vision_feature_select_strategy="full",
    )
    pictures = hf.PixtralImageProcessor(size={"longest_edge": 32}, patch_size={"height": 8, "width": 8})
    marks = {
        "image_token": "<image>",
        "image_break_token": "<global-img>",
        "image_end_token": "<|vision_end|>",
    }
    return config, hf.PixtralProcessor(pictures, tokenizer, patch_size=8, **marks, **_template())


def _blip(tokenizer, text):
    config = hf.BlipConfig(
        text_config=text | {"sep_token_id": 2}, vision_config=_TOWER | {"image_size": 32, "patch_size": 8}
    )
    return config, hf.BlipProcessor(hf.BlipImageProcessor(size={"height": 32, "width": 32}), tokenizer)


def _blip2(tokenizer, text):
    """With T5, which has an encoder of its own for the prompt."""
    t5 = {"d_model": 32, "d_kv": 16, "d_ff": 32, "num_layers": 1, "num_heads": 2, "decoder_start_token_id": 0}
    config = hf.Blip2Config(
        text_config=hf.T5Config(vocab_size=len(tokenizer), eos_token_id=2, **t5).to_dict(),
        vision_config=_TOWER | {"image_size": 32, "patch_size": 8},
        qformer_config=_TOWER | {"vocab_size": 8},
        num_query_tokens=4,
        image_token_index=3,
    )
    pictures = hf.BlipImageProcessor(size={"height": 32, "width": 32})
    return config, hf.Blip2Processor(pictures, tokenizer, num_query_tokens=4)


def _paligemma(tokenizer, text):
    pictures = hf.SiglipImageProcessor(size={"height": 32, "width": 32})
    pictures.image_seq_length = 16
    processor = hf.PaliGemmaProcessor(pictures, _with_marks(tokenizer, image_token="<image>"))
    config = hf.PaliGemmaConfig(
        text_config=text | {"model_type": "gemma", "head_dim": 16, "vocab_size": len(processor.tokenizer)},
        vision_config=_TOWER | {"model_type": "siglip_vision_model", "image_size": 32, "patch_size": 8},
        image_token_index=3,
        projection_dim=32,
        tie_word_embeddings=False,
    )
    return config, processor
