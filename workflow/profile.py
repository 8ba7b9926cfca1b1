"""A Snakemake profile, with the user's account and partitions filled in."""

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import yaml

from ghost.errors import GhostError

SHIPPED = Path(__file__).with_name("profiles")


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
        executor = profile.get("executor", "local")
        plugin = f"snakemake_executor_plugin_{executor.replace('-', '_')}"
        if executor != "local" and not find_spec(plugin):
            raise GhostError(f"this profile needs `pip install {plugin.replace('_', '-')}`")

        # Snakemake evaluates a resource as Python, so text goes in as a literal.
        given = {"slurm_account": self.account, "slurm_partition": self.partition}
        if defaults := {key: repr(value) for key, value in given.items() if value}:
            profile["default-resources"] = _as_mapping(profile.get("default-resources")) | defaults
        if self.gpu_partition:
            rules = profile.get("set-resources", {}).values()
            if not (with_gpu := [rule for rule in rules if "gpu" in rule or "gres" in rule]):
                raise GhostError("--gpu-partition needs a profile that asks for GPUs: slurm-gpu")
            for resources in with_gpu:
                resources["slurm_partition"] = repr(self.gpu_partition)
        profile["config"] = _as_mapping(profile.get("config"))
        return profile


def _read(name: str) -> dict[str, Any]:
    shipped = sorted(path.name for path in SHIPPED.iterdir())
    file = (SHIPPED / name if name in shipped else Path(name)) / "config.yaml"
    if not file.is_file():
        raise GhostError(
            f"no profile {name!r}: give one of {', '.join(shipped)}, or a folder with a config.yaml"
        )
    try:
        return dict(yaml.safe_load(file.read_bytes()) or {})
    except (yaml.YAMLError, TypeError, ValueError) as error:
        raise GhostError(f"{file} is not a YAML mapping: {error}") from error


def _as_mapping(entries: dict[str, Any] | list[str] | None) -> dict[str, Any]:
    """Profiles may also write a mapping as a list of key=value."""
    if isinstance(entries, list):
        return {key: value for key, _, value in (entry.partition("=") for entry in entries)}
    return entries or {}
