"""Small checkpoints of the real shapes, with seeded random weights and real tokenizers."""

MODERNBERT = "answerdotai/ModernBERT-base"
BERT = "google-bert/bert-base-uncased"
GPT2 = "openai-community/gpt2"
T5 = "google/flan-t5-small"
ROBERTA = "FacebookAI/roberta-base"
DELIMITERS = ["<|fim_prefix|>", "<|fim_middle|>", "<|box_start|>", "<|box_end|>", "<|fim_suffix|>"]


def tokenizer(name):
    from kevui.layouts.tokenizer import load

    return load(name).inner


def small_modernbert(vocabulary, hidden=64):
    from transformers import ModernBertConfig

    shape = {"hidden_size": hidden, "intermediate_size": 96, "num_hidden_layers": 3, "num_attention_heads": 2}
    return ModernBertConfig(vocab_size=vocabulary, local_attention=32, initializer_range=0.2, **shape)


def laya(folder, seed=0, **settings):
    import torch
    from laya.common import build_model
    from laya.train import save_checkpoint

    torch.manual_seed(seed)
    words = tokenizer(MODERNBERT)
    small_modernbert(len(words)).save_pretrained(folder / "encoder")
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
    tokenizer(GPT2).save_pretrained(folder)
    return folder


def kev_tokenizer(folder):
    """As the kev vectors were made: GPT-2's, with Qwen's five delimiters appended."""
    words = tokenizer(GPT2)
    words.add_special_tokens({"additional_special_tokens": DELIMITERS})
    words.save_pretrained(folder)
    return folder
