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


def tiny_siglip(folder, words=("ant", "bee", "cat")):
    import transformers
    from tokenizers import Tokenizer, models, pre_tokenizers

    torch.manual_seed(0)
    sizes = {"hidden_size": 64, "intermediate_size": 64, "num_attention_heads": 2}
    sizes["num_hidden_layers"] = 2
    vocabulary = {word: number for number, word in enumerate(["?", *words])}
    config = transformers.SiglipConfig(
        text_config=sizes | {"vocab_size": len(vocabulary), "max_position_embeddings": 8},
        vision_config=sizes | {"image_size": 32, "patch_size": 8},
    )
    transformers.SiglipModel(config).save_pretrained(folder)
    tokenizer = Tokenizer(models.WordLevel(vocabulary, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    saved = transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="?")
    saved.save_pretrained(folder)
    return str(folder)
