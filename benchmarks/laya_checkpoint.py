"""The checkpoint that model speed is measured on: ModernBERT-base under an untrained, seeded Laya head."""

from pathlib import Path

ENCODER = "answerdotai/ModernBERT-base"
PEAK = 8
"""The head's last layer is scaled by this, so that answers are peaked and rounding shows."""


def build(folder: Path) -> Path:
    if not (folder / "rl_agent_config.json").exists():
        import torch
        from laya.common import build_model
        from laya.train import save_checkpoint
        from transformers import AutoTokenizer

        torch.manual_seed(0)
        config = {"encoder": ENCODER, "head_layers": 2, "max_len": 512, "head_max_len": 192}
        model = build_model(config)
        with torch.no_grad():
            model.scorer[3].weight *= PEAK
        save_checkpoint(model, AutoTokenizer.from_pretrained(ENCODER), config, str(folder))
    return folder
