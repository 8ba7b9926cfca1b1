"""Each family of backbones, as a tiny random model."""

import json
from functools import partial
from hashlib import sha256
from http.server import SimpleHTTPRequestHandler

import huggingface_hub
import numpy as np
import pytest
import timm
import torch
import transformers
from PIL import Image
from safetensors.torch import save_file
from tiny_models import tiny_dinov2
from tiny_sources import write_files

from ghost import GhostError
from ghost.features.backbone import load_backbone
from ghost.features.blocks import _tiled_attention
from ghost.features.checkpoint import find_checkpoint
from ghost.features.embedder import Embedder
from ghost.features.processors import DINOV2_PROCESSOR, IMAGENET
from ghost.features.sizes import FAMILIES
from ghost.kernels.transformer import Int8Block

pytestmark = pytest.mark.slow

CPU = torch.device("cpu")
VIT = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
VIT |= {"image_size": 32, "patch_size": 8}
STAGES = {"hidden_sizes": [8, 8, 8, 16], "depths": [1, 1, 1, 1]}
WINDOWS = {
    "image_size": 32,
    "embed_dim": 8,
    "depths": [1, 1],
    "num_heads": [1, 2],
    "window_size": 4,
}
TEXT = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
TEXT |= {"vocab_size": 8}
NAFLEX = {key: value for key, value in VIT.items() if key != "image_size"} | {"num_patches": 16}
TINY = {
    **dict.fromkeys(("beit", "data2vec-vision", "deit", "dinov3_vit", "ijepa", "vit"), VIT),
    **dict.fromkeys(("vit_mae", "vit_msn", "clip_vision_model", "siglip_vision_model"), VIT),
    **dict.fromkeys(("dinov2", "dinov2_with_registers"), VIT | {"use_swiglu_ffn": True}),
    **dict.fromkeys(("convnext", "convnextv2", "dinov3_convnext", "poolformer"), STAGES),
    **dict.fromkeys(("swin", "swinv2"), WINDOWS),
    **{name: {"vision_config": VIT, "text_config": TEXT} for name in ("clip", "siglip")},
    **{name: {"depth_multiplier": 0.1} for name in ("mobilenet_v1", "mobilenet_v2")},
    "siglip2": {"vision_config": NAFLEX, "text_config": TEXT},
    "siglip2_vision_model": NAFLEX,
    "bit": STAGES | {"embedding_size": 8, "num_groups": 2},
    "resnet": STAGES | {"embedding_size": 8},
    "regnet": STAGES | {"embedding_size": 8, "groups_width": 4},
    "segformer": STAGES | {"num_attention_heads": [1, 1, 1, 2]},
    "mobilevit": {"hidden_sizes": [8, 8, 8], "neck_hidden_sizes": [8] * 7},
    "mobilevitv2": {"width_multiplier": 0.125},
    "efficientnet": {
        "image_size": 64,
        "width_coefficient": 0.1,
        "depth_coefficient": 0.1,
        "hidden_dim": 128,
    },
    "focalnet": {"image_size": 32, "embed_dim": 8, "depths": [1, 1], "hidden_sizes": [8, 16]},
    "hiera": {"image_size": [64, 64], "embed_dim": 8, "depths": [1, 1, 1, 1]},
}


def pictures(side):
    """Three of different brightness and pattern."""
    noise = np.random.default_rng(0).integers(0, 256, (3, side, side, 3), np.uint8)
    return noise // np.array([1, 2, 4], np.uint8)[:, None, None, None]


def loaded(folder, wanted=64, dtype=torch.float32):
    embedder = Embedder.fitting(find_checkpoint(str(folder)), 0, wanted)
    return load_backbone(embedder.checkpoint, embedder.side, CPU, dtype)


@pytest.mark.parametrize("family", FAMILIES)
def test_features_are_a_vector_that_depends_on_the_image_alone(family, tmp_path):
    model = transformers.AutoModel.from_config(
        transformers.AutoConfig.for_model(family, **TINY[family])
    )
    for layer in model.modules():  # as first made, deep networks give all images the same output
        if isinstance(layer, torch.nn.Conv2d | torch.nn.Linear):
            torch.nn.init.kaiming_normal_(layer.weight)
        elif isinstance(layer, torch.nn.BatchNorm2d):
            layer.reset_parameters()
    model.save_pretrained(tmp_path)
    backbone = loaded(tmp_path)
    images = pictures(backbone.side)
    together, alone = backbone.features(images), loaded(tmp_path).features(images[1:2])
    assert together.shape[1] in (8, 16, 32, 64, 102, 128, 1280)  # a width, not a flattened map
    scale = np.abs(together[0] - together[1]).max()
    assert scale > 1e-4 * np.abs(together).max()
    np.testing.assert_allclose(alone[0], together[1], atol=0.01 * scale)


def test_our_dinov2_is_that_of_transformers(tmp_path):
    folder, images = tiny_dinov2(tmp_path, layers=4), pictures(56)
    pixels = (torch.tensor(images) / 255 - torch.tensor(IMAGENET[0])) / torch.tensor(IMAGENET[1])
    model = transformers.AutoModel.from_pretrained(folder).requires_grad_(False)
    blocks = model(pixels.permute(0, 3, 1, 2), output_hidden_states=True).hidden_states[1:]
    *earlier, last = map(model.layernorm, blocks)
    parts = [last[:, 0], last[:, 1:].mean(1)]
    for tokens in earlier:
        parts += [tokens[:, 0, :10], tokens[:, 1:, 16:26].mean(1)]
        parts += [tokens[:, 1:, 32:42].std(1, correction=0), tokens[:, 1:, 48:58].amax(1)]
    expected = torch.cat(parts, 1)
    np.testing.assert_allclose(loaded(folder, 56).features(images), expected, atol=1e-4)
    for dtype in (None, torch.bfloat16):
        fast = torch.tensor(loaded(folder, 56, dtype).features(images))
        assert torch.cosine_similarity(fast, expected).min() > 0.999


@pytest.mark.parametrize(
    ("amx", "compiler", "side"),
    [(False, True, 56), (False, False, 56), (True, True, 56), (True, True, 70)],
)
def test_dinov2_keeps_its_features_in_bfloat16(
    tmp_path, pretend_bf16, monkeypatch, amx, compiler, side
):
    pretend_bf16(True)
    if not compiler:
        monkeypatch.setattr("ghost.devices.precision.compiled_transformer", lambda _: None)
    monkeypatch.setattr(torch.cpu, "_is_amx_tile_supported", lambda: amx)
    folder, images = tiny_dinov2(tmp_path), pictures(side)
    fast, exact = (loaded(folder, side, dtype) for dtype in (None, torch.float32))
    assert fast.arithmetic == ("bfloat16 and int8" if compiler and not amx else "bfloat16")
    features = (torch.tensor(backbone.features(images)) for backbone in (fast, exact))
    assert torch.cosine_similarity(*features).min() > 0.999


def test_the_first_block_of_dinov2_is_never_rounded_to_int8(tmp_path):
    backbone = loaded(tiny_dinov2(tmp_path, layers=2), 56)
    are_int8 = [isinstance(block, Int8Block) for block in backbone.forward.blocks]
    assert are_int8 == [False, "int8" in backbone.arithmetic]


def test_attention_in_whole_tiles_is_plain_attention():
    triple = 2 * torch.randn(3, 2, 2, 33, 16, generator=torch.Generator().manual_seed(0))
    expected = torch.nn.functional.scaled_dot_product_attention(*triple)
    torch.testing.assert_close(_tiled_attention(*triple), expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize(("name", "side"), [("test_convnext", 100), ("test_vit", 96)])
def test_timm_models_take_the_size_that_is_asked_for(tmp_path, name, side):
    model = timm.create_model(name)
    save_file(model.state_dict(), tmp_path / "model.safetensors")
    config = {"architecture": name, "pretrained_cfg": model.pretrained_cfg}
    (tmp_path / "config.json").write_text(json.dumps(config))
    first, second = (loaded(tmp_path, 100).features(pictures(side)) for _ in range(2))
    assert loaded(tmp_path, 100).side == side
    assert first.shape == (3, model.num_features)
    assert (first == second).all()


def test_a_timm_model_gets_what_its_own_transform_gives(tmp_path):
    model = timm.create_model("test_vit", num_classes=0).eval()
    save_file(model.state_dict(), tmp_path / "model.safetensors")
    settings = model.pretrained_cfg | {
        "mean": (0.1, 0.5, 0.7),
        "std": (0.2, 0.9, 0.4),
        "crop_pct": 1,
    }
    config = {"architecture": "test_vit", "pretrained_cfg": settings}
    (tmp_path / "config.json").write_text(json.dumps(config))
    transform = timm.data.create_transform(**timm.data.resolve_data_config(settings))
    images = pictures(side := settings["input_size"][1])
    expected = model(torch.stack([transform(Image.fromarray(image)) for image in images])).detach()
    np.testing.assert_allclose(loaded(tmp_path, side).features(images), expected, atol=1e-4)


EFFICIENTNET = {"image_processor_type": "EfficientNetImageProcessor", "include_top": True}
HALVES = {"image_processor_type": "CLIPImageProcessor", "image_mean": 0.5, "image_std": 0.5}


@pytest.mark.parametrize(
    ("family", "file", "settings"),
    [
        ("dinov2", "preprocessor", DINOV2_PROCESSOR),
        ("dinov2", "preprocessor", DINOV2_PROCESSOR | {"rescale_factor": 1 / 127}),
        ("clip", "processor", {"image_processor": HALVES, "processor_class": "CLIPProcessor"}),
        ("efficientnet", "preprocessor", EFFICIENTNET | {"rescale_offset": True}),
        ("mobilevit", "preprocessor", {"feature_extractor_type": "MobileViTFeatureExtractor"}),
        ("vit", "preprocessor", {"image_processor_type": "ViTImageProcessor"}),
    ],
)
def test_a_backbone_gets_what_its_own_processor_gives(tmp_path, family, file, settings):
    config = transformers.AutoConfig.for_model(family, **TINY[family])
    transformers.AutoModel.from_config(config).save_pretrained(tmp_path)
    (tmp_path / f"{file}_config.json").write_text(json.dumps(settings))
    flat = np.tile(np.array([[[[250, 90, 10]]]], np.uint8), (1, 64, 64, 1))  # no crop changes it
    theirs = transformers.AutoImageProcessor.from_pretrained(tmp_path)(Image.fromarray(flat[0]))
    ours = loaded(tmp_path).processor(flat)["pixel_values"]
    assert ours.shape == (1, 3, 64, 64)
    np.testing.assert_allclose(ours[0, :, 30, 30], theirs["pixel_values"][0][:, 30, 30], atol=1e-5)


def test_a_download_with_no_room_is_refused_at_once(tmp_path, monkeypatch):
    (tmp_path / "home").touch()
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "home/hub"))
    with pytest.raises(GhostError, match=r"cannot be written to\. Set HF_HOME"):
        find_checkpoint("someone/net")


def test_other_backbones_are_refused_by_name(tmp_path):
    (tmp_path / "pytorch_model.bin").touch()
    with pytest.raises(GhostError, match="pickled weights are not loaded"):
        loaded(tmp_path)
    with pytest.raises(GhostError, match=r"cannot load the backbone 'resnet19'.*--backbone small"):
        loaded("resnet19")
    (tmp_path / "model.safetensors").touch()
    (tmp_path / "config.json").write_text('{"model_type": "detr"}')
    with pytest.raises(GhostError, match="'detr' is not one whose features we have checked"):
        loaded(tmp_path)


def test_converted_weights_are_found_in_the_hubs_cache(tmp_path, monkeypatch):
    home = tmp_path / "models--someone--net"
    (home / "snapshots/main").mkdir(parents=True)
    (home / "refs").mkdir()
    (home / "refs/main").write_text("main")
    tiny_dinov2(home / "snapshots/converted")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert find_checkpoint("hf-hub:someone/net").folder == home / "snapshots/converted"


class Mirror(SimpleHTTPRequestHandler):
    """Unlike the hub, it gives no reason with a 404."""

    def end_headers(self):
        self.send_header("X-Repo-Commit", "a" * 40)
        self.send_header("ETag", sha256(self.path.encode()).hexdigest())
        super().end_headers()


@pytest.mark.parametrize("shard", [None, "part.safetensors"])
def test_a_mirror_may_lack_the_optional_files(tmp_path, monkeypatch, serve, shard):
    files = {"config.json": "{}", shard or "model.safetensors": "weights"}
    if shard:
        files["model.safetensors.index.json"] = json.dumps({"weight_map": {"w": shard}})
    served = tmp_path / "someone/net/resolve/main"
    write_files(served, {name: text.encode() for name, text in files.items()})
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    endpoint = serve(tmp_path, Mirror)
    download = partial(huggingface_hub.hf_hub_download, endpoint=endpoint, token=False)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    folder = find_checkpoint("someone/net").folder
    assert {path.name: path.read_text() for path in folder.iterdir()} == files
