"""Tiny backbones with random weights, built from each family's real processor and model classes."""

import torch
import transformers as hf
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

import drivegaze
from drivegaze_baselines.devices import Placement
from drivegaze_baselines.language.backbone import LanguageBackbone
from drivegaze_baselines.language.backbone_files import BackboneFiles

FAMILIES = ("qwen", "llava", "llava-next", "smolvlm")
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
    build = {"qwen": _qwen, "qwen2": _qwen2, "llava": _llava, "llava-next": _llava_next, "smolvlm": _smolvlm}[
        family
    ]
    config, processor = build(tokenizer, text)
    hf.AutoModelForImageTextToText.from_config(config).save_pretrained(folder)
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
