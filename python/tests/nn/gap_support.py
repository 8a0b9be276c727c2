"""Tiny random decoders for GAP's tests, and a tokenizer and images to go with them."""

import torch
from PIL import Image
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import (
    GPT2Config,
    GPT2LMHeadModel,
    LlamaConfig,
    LlamaForCausalLM,
    PreTrainedTokenizerFast,
    Qwen2_5_VLConfig,
    Qwen2_5_VLForConditionalGeneration,
)
from transformers.models.qwen2_vl.image_processing_pil_qwen2_vl import Qwen2VLImageProcessorPil

from assay_rl.nn import gap

SPECIAL = ["<eos>", "<image>", "<video>", "<see>", "</see>", "<start>", "<slot>", "<end>"]
WORDS = [*SPECIAL, "what", "colour", "red", "blue", "look", "so", "<parser>", "</parser>"]
EOS, IMAGE, VIDEO, SEE, SEEN, START, SLOT, END = range(8)
TOKENS = {"start_token_id": START, "slot_token_id": SLOT, "end_token_id": END}
WIDTH, SLOTS = 24, 4
SPAN = [START, *[SLOT] * SLOTS, END]
PROMPT = "<see> <image> </see> what colour"


def decoder(kind: str, **more):
    torch.manual_seed(0)
    shared = {"vocab_size": len(WORDS), "bos_token_id": None, "eos_token_id": None}
    shared |= {"initializer_range": 0.2, **more}  # Large enough for positions to matter.
    if kind == "gpt2":
        return GPT2LMHeadModel(GPT2Config(n_embd=WIDTH, n_layer=2, n_head=2, **shared)).eval()
    shared |= {"hidden_size": WIDTH, "intermediate_size": 32, "num_hidden_layers": 2}
    shared |= {"num_attention_heads": 2, "num_key_value_heads": 1}
    if kind == "llama":
        return LlamaForCausalLM(LlamaConfig(**shared)).eval()
    rope = {"rope_type": "default", "rope_theta": 10.0, "mrope_section": [2, 2, 2]}
    tower = {"depth": 1, "hidden_size": 16, "intermediate_size": 16, "num_heads": 2}
    tower |= {"out_hidden_size": WIDTH, "fullatt_block_indexes": [0], "initializer_range": 0.2}
    config = Qwen2_5_VLConfig(
        text_config=shared | {"rope_parameters": rope},
        vision_config=tower,
        image_token_id=IMAGE,
        video_token_id=VIDEO,
        vision_start_token_id=SEE,
        vision_end_token_id=SEEN,
    )
    return Qwen2_5_VLForConditionalGeneration(config).eval()


def subspace(rank: int = 5) -> gap.Subspace:
    points = torch.randn(WIDTH, rank + 1, generator=torch.Generator().manual_seed(1))
    return gap.Subspace(points[:, 0], torch.linalg.qr(points[:, 1:]).Q)


def wrapped(kind: str, **settings) -> gap.GapForCausalLM:
    """The head's weights are large, so that latents differ from their mean."""
    model = gap.GapForCausalLM.wrap(decoder(kind), subspace(), slots=SLOTS, **TOKENS, **settings)
    for weights in model.head.parameters():
        torch.nn.init.normal_(weights, std=0.3)
    return model


def tokenizer() -> PreTrainedTokenizerFast:
    words = Tokenizer(models.WordLevel({word: i for i, word in enumerate(WORDS)}))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return PreTrainedTokenizerFast(tokenizer_object=words, eos_token="<eos>")


def processor() -> Qwen2VLImageProcessorPil:
    return Qwen2VLImageProcessorPil()


def collator(model: gap.GapForCausalLM, **settings) -> gap.GapCollator:
    return gap.GapCollator(model.config, tokenizer(), processor(), **settings)


def picture(colour: str, size: tuple[int, int] = (84, 56)) -> Image.Image:
    image = Image.new("RGB", size, "grey")
    image.paste(colour, (0, 0, 2 * size[0] // 3, 2 * size[1] // 3))
    return image


def row(colour: str, response: str | None = "look <latent> so {}", size=(84, 56)) -> dict:
    image = picture(colour, size)
    question = {"id": colour, "prompt": PROMPT, "images": [image]}
    if response is None:
        return question
    crops = [image.crop((10, 10, 50, 45))] * response.count("<latent>")
    return question | {"response": response.format(colour), "auxiliary_images": crops}
