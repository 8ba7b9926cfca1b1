"""Backbones with a few random weights."""

import torch


def tiny_dinov2(folder, seed=0, layers=2):
    import transformers

    torch.manual_seed(seed)
    sizes = {"hidden_size": 64, "num_attention_heads": 2, "image_size": 70}
    model = transformers.Dinov2Model(transformers.Dinov2Config(num_hidden_layers=layers, **sizes))
    for parameter in model.parameters():  # norms and scales start as ones, which hides mistakes
        parameter.data += 0.1 * torch.randn_like(parameter)
    model.save_pretrained(folder)
    return str(folder)
