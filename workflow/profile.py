"""A Snakemake profile, with the user's account and partitions filled in."""

import argparse
import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ghost.errors import GhostError
from ghost.files.yaml_in import read_yaml

SHIPPED = Path(__file__).with_name("profiles")
_GIVEN_TO_A_SHELL = "submit-cmd", "status-cmd"


@dataclass(frozen=True)
class Cluster:
    profile: str | None = None
    account: str | None = None
    partition: str | None = None
    gpu_partition: str | None = None

    def load(self) -> dict[str, Any]:
        if self.profile is None:
            if self.account or self.partition or self.gpu_partition:
                raise GhostError("an account or a partition needs --profile slurm or slurm-gpu")
            return {}
        profile = _read(self.profile)
        executor = str(profile.get("executor", "local"))
        plugin = f"snakemake_executor_plugin_{executor.replace('-', '_')}"
        if executor != "local" and not find_spec(plugin):
            raise GhostError(f"this profile needs `pip install {plugin.replace('_', '-')}`")

        # Snakemake evaluates a resource as Python, so text goes in as a literal.
        typed = {"slurm_account": self.account, "slurm_partition": self.partition}
        if defaults := {key: repr(value) for key, value in typed.items() if value}:
            profile["default-resources"] = _as_mapping(profile.get("default-resources")) | defaults
        if self.gpu_partition:
            profile["set-resources"] = _by_rule(profile.get("set-resources"))
            rules = profile["set-resources"].values()
            if not (with_gpu := [rule for rule in rules if "gpu" in rule or "gres" in rule]):
                raise GhostError("--gpu-partition needs a profile that asks for GPUs: slurm-gpu")
            for resources in with_gpu:
                resources["slurm_partition"] = repr(self.gpu_partition)
        profile["config"] = _as_mapping(profile.get("config"))
        return profile


def with_resources(
    profile: dict[str, Any], arguments: Sequence[str]
) -> tuple[dict[str, Any], list[str]]:
    """Move the arguments' resources into the profile, all of whose own Snakemake would drop."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--set-resources", nargs="*", action="extend", default=[])
    parser.add_argument("--default-resources", "--default-res", nargs="*", action="extend")
    parsed, others = parser.parse_known_args(arguments)
    rules = _by_rule(profile.get("set-resources"))
    for rule, resources in _by_rule(parsed.set_resources).items():
        rules[rule] = rules.get(rule, {}) | resources
    defaults = _as_mapping(profile.get("default-resources")) | _as_mapping(parsed.default_resources)
    merged = {"set-resources": rules, "default-resources": defaults}
    return profile | {key: value for key, value in merged.items() if value}, others


def _read(name: str) -> dict[str, Any]:
    shipped = sorted(path.name for path in SHIPPED.iterdir())
    file = (SHIPPED / name if name in shipped else Path(name)) / "config.yaml"
    if not file.is_file():
        raise GhostError(
            f"no profile {name!r}: give one of {', '.join(shipped)}, or a folder with a config.yaml"
        )
    if not isinstance(profile := read_yaml(file.read_bytes(), file) or {}, dict):
        raise GhostError(f"{file} is not a YAML mapping")
    filled = ((str(key), value) for key, value in profile.items() if value is not None)
    return {key: _beside(file.parent, key, value) for key, value in filled}


def _beside(folder: Path, key: str, value: Any) -> Any:
    """Snakemake looks for scripts in a profile's folder, but is given a copy elsewhere."""
    if isinstance(value, str) and value and os.access(folder / value, os.F_OK):
        path = str((folder / value).absolute())
        return shlex.quote(path) if key.endswith(_GIVEN_TO_A_SHELL) else path
    return value


def _by_rule(entries: dict[str, Any] | list[str] | None) -> dict[str, dict[str, Any]]:
    if isinstance(entries, dict):
        return dict(entries)
    rules: dict[str, dict[str, Any]] = {}
    for key, value in _as_mapping(entries).items():
        rule, _, resource = key.partition(":")
        if not resource:
            raise GhostError(f"--set-resources takes RULE:RESOURCE=VALUE, not {key!r}")
        rules.setdefault(rule, {})[resource] = value
    return rules


def _as_mapping(entries: dict[str, Any] | list[str] | None) -> dict[str, Any]:
    """Profiles may also write a mapping as a list of key=value."""
    if isinstance(entries, list):
        pairs = (entry.partition("=") for entry in entries)
        return {key: int(value) if value.isdecimal() else value for key, _, value in pairs}
    return entries or {}
