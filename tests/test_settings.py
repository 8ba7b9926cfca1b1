import json

import numpy as np
import pytest
import yaml
from audits import ROOT
from typer.main import get_command

from ghost import GhostError
from ghost.api.audit import audit
from ghost.api.keywords import SettingKeywords
from ghost.cli import app
from ghost.results import layout
from ghost.settings import Request, Settings
from ghost.steps.choose import chosen_preset
from ghost.training.recipe import choose_recipe
from ghost.workflow import resources
from ghost.workflow.profile import SHIPPED, Cluster, with_resources
from ghost.workflow.settings import Config, read_config


def audits(text):
    return read_config(yaml.safe_load(text)).audits()


def test_a_data_set_overrides_the_defaults():
    found = audits("{seeds: 3, datasets: {a: photos, b: {source: b.csv, preset: paper}}}")
    assert (found["a"].source, found["a"].seeds, found["a"].job_size) == (
        "photos",
        3,
        5,
    )
    assert (found["b"].preset, found["b"].job_size) == ("paper", 1)
    assert found["fashion"].preset == "auto"


def test_values_mean_what_was_typed():
    text = "{learning_rate: 1e-3, seeds: '4', datasets: {2024: {source: x, label_column: 7}}}"
    found = audits(text)["2024"]
    assert (found.learning_rate, found.seeds, found.label_column) == (0.001, 4, "7")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed: 3", "unknown config key 'seed'; did you mean 'seeds'"),
        ("datasets: {a: {source: x, epoch: 3}}", "'epoch' in datasets.a; did you mean 'epochs'"),
        ("seeds: 0", "invalid setting seeds"),
        ("seeds: 2.5", "invalid setting seeds"),
        ("threshold: .nan", "invalid setting threshold"),
        ("preset: slow", "be 'auto', 'quick', 'long' or 'paper', not 'slow'"),
        ("datasets: {bench: x}", "cannot be named 'bench'"),
        ("datasets: {../up: x}", "cannot be named"),
    ],
)
def test_a_bad_setting_is_named(text, message):
    with pytest.raises(GhostError, match=message):
        audits(text)


@pytest.mark.parametrize("name", [path.name for path in SHIPPED.iterdir()])
def test_each_profile_loads_and_its_config_is_valid(name):
    assert "fashion" in read_config(Cluster(name).load()["config"]).audits()


def test_mnist_trains_long_unless_a_preset_is_named():
    for name, preset in {"mnist": "long", "fashion": "quick"}.items():
        for request in (audits("seeds: 3")[name], Request(source=name).located()):
            assert chosen_preset(request.preset, request.source) == preset
    assert chosen_preset(audits("preset: quick")["mnist"].preset, "mnist") == "quick"
    assert choose_recipe("long", "small", 60_000).epochs == 24
    assert (
        choose_recipe("long", "head", 1280).epochs
        == 4 * choose_recipe("quick", "head", 1280).epochs
    )


def test_the_schema_file_is_the_models():
    saved = (ROOT / "workflow/config.schema.yaml").read_text()
    assert yaml.safe_load(saved) == Config.model_json_schema(), "run `make schema`"


def test_every_setting_is_a_flag_and_is_documented():
    flags = {name for option in get_command(app).commands["audit"].params for name in option.opts}
    manual = (ROOT / "docs/configuration.md").read_text()
    for name in Settings.model_fields:
        assert f"--{name.replace('_', '-')}" in flags
        assert f"`{name}`" in manual


def test_account_and_partitions_reach_the_profile():
    profile = Cluster("slurm-gpu", "007", "cpu", "a100").load()
    assert profile["default-resources"] == {"slurm_account": "'007'", "slurm_partition": "'cpu'"}
    assert profile["set-resources"]["train"] == {"gpu": 1, "slurm_partition": "'a100'"}
    with pytest.raises(GhostError, match="asks for GPUs"):
        Cluster("slurm", gpu_partition="a100").load()
    with pytest.raises(GhostError, match="no profile 'pbs'"):
        Cluster("pbs").load()


def test_resources_on_the_command_line_add_to_the_profiles():
    given = "--set-resources train:runtime=1440 judge:mem=8G --retries 9 --default-resources qos=a"
    profile, rest = with_resources(Cluster("slurm-gpu", "lab", None, "a100").load(), given.split())
    assert profile["set-resources"]["train"] == {
        "gpu": 1,
        "slurm_partition": "'a100'",
        "runtime": 1440,
    }
    assert profile["set-resources"]["judge"] == {"mem": "8G"}
    assert profile["default-resources"] == {"slurm_account": "'lab'", "qos": "a"}
    assert rest == ["--retries", "9"]
    with pytest.raises(GhostError, match="RULE:RESOURCE=VALUE"):
        with_resources({}, ["--set-resources", "runtime=5"])


def test_a_gpu_job_is_not_sized_by_the_cpus_speed(tmp_path):
    (tmp_path / layout.WORK).mkdir()
    (tmp_path / layout.PLAN).write_text(json.dumps({"sizes": {"run_seconds": 250 * 1400}}))
    arguments = "train", tmp_path, "fashion", 1
    assert resources.minutes(*arguments, runs=1) > 12 * 24 * 60
    assert resources.minutes(*arguments, runs=1, on_gpu=True) == 6 * 60


def test_requests_follow_the_data_and_double_on_a_retry(tmp_path):
    def request(images, attempt):
        np.save(tmp_path / layout.IMAGES, np.zeros((images, 1, 1, 1), np.uint8))
        sizes = {"run_seconds": images / 1000}
        (tmp_path / layout.PLAN).write_text(json.dumps({"sizes": sizes}))
        arguments = "train", tmp_path, "fashion", attempt
        return resources.memory_mb(*arguments), resources.minutes(*arguments, runs=5)

    (tmp_path / layout.WORK).mkdir()
    assert request(1_000, 1) == (2_001, 11)
    assert request(1_000_000, 1) == (3_000, 260)
    assert request(1_000_000, 2) == (6_000, 520)
    assert request(1_000_000, 11) == (12_000, 1040)


def test_a_profiles_blank_keys_are_unset_and_its_scripts_are_quoted_for_a_shell_alone(tmp_path):
    (folder := tmp_path / "my profile").mkdir()
    (folder / "a.sh").touch()
    (folder / "config.yaml").write_text("executor:\nx-submit-cmd: a.sh\nx-cancel-cmd: a.sh\n")
    expected = {"x-submit-cmd": f"'{folder}/a.sh'", "x-cancel-cmd": f"{folder}/a.sh", "config": {}}
    assert Cluster(str(folder)).load() == expected


def test_an_editor_and_help_show_every_setting():
    assert list(SettingKeywords.__annotations__) == list(Settings.model_fields)
    assert "seeds: The size of the ghost ensemble. Default: 20." in audit.__doc__
