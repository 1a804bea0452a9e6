"""Small checkpoints of the real shapes, with seeded random weights and real tokenizers."""

import json
from functools import cache, partial

MODERNBERT = "answerdotai/ModernBERT-base"
BERT = "google-bert/bert-base-uncased"
GPT2 = "openai-community/gpt2"
T5 = "google/flan-t5-small"
ROBERTA = "FacebookAI/roberta-base"
YARN = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 2048}
DELIMITERS = ["<|fim_prefix|>", "<|fim_middle|>", "<|box_start|>", "<|box_end|>", "<|fim_suffix|>"]


def tokenizer(name):
    from kevui.layouts.tokenizer import load

    return load(name).inner


@cache
def _to_save(name, *added):
    """Loaded once, since the checkpoints below only write it out."""
    words = tokenizer(name)
    if added:
        words.add_special_tokens({"additional_special_tokens": list(added)})
    return words


def small_modernbert(vocabulary, hidden=64, **changes):
    from transformers import ModernBertConfig

    shape = {"hidden_size": hidden, "intermediate_size": 96, "num_hidden_layers": 3, "num_attention_heads": 2}
    return ModernBertConfig(vocab_size=vocabulary, local_attention=32, initializer_range=0.2, **shape, **changes)


def laya(folder, seed=0, rope=None, **settings):
    import torch
    from laya.common import build_model
    from laya.train import save_checkpoint

    torch.manual_seed(seed)
    words = _to_save(MODERNBERT)
    small_modernbert(len(words), rope_scaling=rope).save_pretrained(folder / "encoder")
    config = {
        "encoder": MODERNBERT,
        "head_layers": 2,
        "max_len": 160,
        "head_max_len": 64,
        "temperature": [1.4, 0.8, 1.1],
        "temperature_by_options": {"choice:3-5": 0.6},
        **settings,
    }
    model = build_model(config, encoder_dir=str(folder / "encoder"), pretrained=False)
    with torch.no_grad():
        for name, weights in model.named_parameters():
            is_norm = weights.dim() == 1 and name.endswith("weight")
            weights.normal_(float(is_norm), 0.15)
    save_checkpoint(model, words, config, str(folder))
    return folder


def causal(folder):
    import torch
    from transformers import GPT2Config, GPT2LMHeadModel

    torch.manual_seed(0)
    config = GPT2Config(n_embd=32, n_layer=2, n_head=2, n_positions=400, initializer_range=0.2)
    GPT2LMHeadModel(config).save_pretrained(folder)
    _to_save(GPT2).save_pretrained(folder)
    return folder


def kev_tokenizer(folder):
    """As the kev vectors were made: GPT-2's, with Qwen's five delimiters appended."""
    _to_save(GPT2, *DELIMITERS).save_pretrained(folder)
    return folder


def qwen(folder, hybrid=False):
    """A small causal backbone with Kev's tokenizer, to be a base or a parent."""
    import torch
    import transformers

    torch.manual_seed(0)
    shape = {
        "hidden_size": 32,
        "intermediate_size": 48,
        "num_hidden_layers": 2,
        "head_dim": 16,
        "initializer_range": 0.2,
    }
    shape |= {"vocab_size": 50262, "num_attention_heads": 2, "num_key_value_heads": 1, "tie_word_embeddings": True}
    if hybrid:
        linear = {
            "linear_num_key_heads": 2,
            "linear_num_value_heads": 2,
            "linear_key_head_dim": 8,
            "linear_value_head_dim": 8,
        }
        config = transformers.Qwen3_5TextConfig(layer_types=["linear_attention", "full_attention"], **shape, **linear)
    else:
        config = transformers.Qwen3Config(**shape)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    return kev_tokenizer(folder)


def kev(folder, base, shape, isolation=False):
    """Returns the backbone, the head and the temperature that the checkpoint stands for."""
    import peft
    import torch
    from safetensors.torch import save_file
    from transformers import AutoModelForCausalLM

    torch.manual_seed(1)
    folder.mkdir()
    backbone, temperature = AutoModelForCausalLM.from_pretrained(base).model, 1.7
    head = torch.nn.ModuleDict({name: torch.nn.Linear(32, 256) for name in "qk"})
    lora = peft.LoraConfig(
        task_type="FEATURE_EXTRACTION", r=4, target_modules=["q_proj", "up_proj"], init_lora_weights=False
    )
    backbone = peft.get_peft_model(backbone, lora).eval()
    if shape in ("lora", "run"):
        backbone.save_pretrained(folder if shape == "lora" else folder / "adapter")
    else:
        backbone = backbone.merge_and_unload()
        backbone.save_pretrained(folder if shape == "full" else folder / "backbone")
    if shape == "run":
        save_file(head.state_dict(), folder / "head.safetensors")
        run = {"parent": str(base), "revision": None, "head_dim": 256, "temperature": temperature}
        (folder / "run.json").write_text(json.dumps(run))
    elif shape == "export":
        save_file(head.state_dict(), folder / "decision_head.safetensors")
        kev_tokenizer(folder / "tokenizer")
        delimiters = dict(
            zip(["state", "question", "option", "end_option", "decide"], range(50257, 50262), strict=True)
        )
        config = {
            "model_type": "decision_model",
            "format_version": 1,
            "backbone": {"path": "backbone"},
            "head": {"dim": 256, "path": "decision_head.safetensors"},
            "tokenizer": {"path": "tokenizer", "delimiters": delimiters},
            "limits": {"max_state_tokens": 300, "max_row_tokens": 600, "max_questions": 8, "max_options": 9},
            "temperature": temperature,
        }
        (folder / "config.json").write_text(json.dumps(config))
    else:
        saved = {"base": str(base), "base_revision": None, "head": head.state_dict(), "head_dim": 256, "weights": shape}
        torch.save(
            saved | {"temperature": temperature, "weights_dtype": "fp32", "option_isolation": isolation},
            folder / "head.pt",
        )
    return backbone, head, temperature


def decision1(folder, rope=YARN, on_file=None, **changes):
    """Returns, for each type of question, a plain function from ids and markers to logits.

    As in the published ones, the encoder's config is in the form of transformers 4. `on_file` respells parts of it.
    """
    import torch
    from safetensors.torch import save_file
    from torch import nn
    from transformers import ModernBertModel

    torch.manual_seed(0)
    native, words = folder / "native", _to_save(MODERNBERT)
    by_layer = {kind: rope | {"rope_theta": 160000.0} for kind in ("full_attention", "sliding_attention")}
    config = small_modernbert(len(words), 48, rope_parameters=by_layer, **changes)
    encoders = {kind: ModernBertModel(config).eval() for kind in ("choice", "noul", "score")}
    parts = nn.Module()
    parts.type_embedding = nn.Embedding(3, 48)
    layer = partial(nn.TransformerEncoderLayer, 48, 12, 192, batch_first=True, norm_first=True)
    parts.heads = nn.ModuleDict({kind: nn.Sequential(layer(), layer()) for kind in encoders})
    parts.scorers = nn.ModuleDict(
        {k: nn.Sequential(nn.LayerNorm(48), nn.Linear(48, 48), nn.GELU(), nn.Linear(48, 1)) for k in encoders}
    )
    encoders["noul"].save_pretrained(native / "encoder")
    saved = {name: value for name, value in config.to_dict().items() if name not in ("rope_parameters", "layer_types")}
    saved |= {"rope_scaling": rope, "global_rope_theta": 160000.0, "local_rope_theta": 160000.0, **(on_file or {})}
    (native / "encoder" / "config.json").write_text(json.dumps(saved | {"global_attn_every_n_layers": 3}))
    words.save_pretrained(native / "tokenizer")
    (native / "decision_config.json").write_text("{}")
    save_file(parts.eval().state_dict(), native / "decision_heads.safetensors")
    for kind in ("choice", "score"):
        encoders[kind].embeddings = encoders["noul"].embeddings
        own = nn.ModuleDict({f"{kind}_blocks": encoders[kind].layers, f"{kind}_final_norm": encoders[kind].final_norm})
        save_file(own.state_dict(), native / f"{kind}_encoder.safetensors")

    def logits(kind, ids, markers):
        hidden = (
            encoders[kind](torch.tensor([ids])).last_hidden_state
            + parts.type_embedding.weight[list(encoders).index(kind)]
        )
        return parts.scorers[kind](parts.heads[kind](hidden)[0, markers])[:, 0]

    return logits


def nli(folder, kind="bert"):
    import torch
    import transformers

    torch.manual_seed(0)
    labels = {"id2label": dict(enumerate(["contradiction", "ENTAILMENT", "neutral"]))}
    if kind == "bert":
        shape = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 48}
        config = transformers.BertConfig(initializer_range=0.3, **shape, **labels)
    else:
        sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 48}
        shape = {f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sizes.items()}
        config = transformers.BartConfig(d_model=32, init_std=0.3, **shape, **labels)
    transformers.AutoModelForSequenceClassification.from_config(config).save_pretrained(folder)
    _to_save(BERT if kind == "bert" else ROBERTA).save_pretrained(folder)
    return folder
