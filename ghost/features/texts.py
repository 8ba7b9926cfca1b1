"""The text half of a vision-language model. Its image half is a backbone like any other."""

from collections.abc import Sequence

import numpy as np
import torch

from ghost.devices.cpu import threads_restored
from ghost.features.checkpoint import Checkpoint, Unusable
from ghost.files.matrix import blocks

TEMPLATE = "a photo of a {}."
BATCH = 32


def text_vectors(checkpoint: Checkpoint, phrases: Sequence[str], cores: int) -> np.ndarray:
    """[phrases, D], scaled so that the product with an image's unit vector is a logit."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        model = transformers.SiglipModel.from_pretrained(
            checkpoint.folder, use_safetensors=True, dtype=torch.float32
        )
        # From tokenizer.json, since the model's own class would need sentencepiece.
        tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(checkpoint.folder)
        tokens = tokenizer(
            [TEMPLATE.format(phrase) for phrase in phrases],
            padding="max_length",  # as in training, which had no attention mask either
            max_length=model.text_model.config.max_position_embeddings,
            truncation=True,
            return_tensors="pt",
        )["input_ids"]
    except Exception as error:  # transformers raises many kinds
        raise Unusable(checkpoint.name, error) from error
    with torch.inference_mode(), threads_restored():
        torch.set_num_threads(cores)
        parts = [model.text_model(tokens[b]).pooler_output for b in blocks(len(tokens), BATCH)]
        return (torch.nn.functional.normalize(torch.cat(parts)) * model.logit_scale.exp()).numpy()
