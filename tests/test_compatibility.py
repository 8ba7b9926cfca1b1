"""The commands, flags, names and settings that a released version's docs show are still there."""

import inspect
import re
from pkgutil import resolve_name

import yaml
from audits import ROOT
from typer.main import get_command

from ghost.cli import app
from ghost.workflow.settings import read_config

RELEASED = yaml.safe_load((ROOT / "tests/stored/release_1.yaml").read_text())


def test_every_command_keeps_its_flags():
    for words, flags in RELEASED["commands"].items():
        command = get_command(app)
        for word in words.split():
            command = command.commands[word]
        offered = {
            flag for option in command.params for flag in option.opts + option.secondary_opts
        }
        assert set(flags.split()) <= offered, words


def test_every_name_keeps_its_arguments_in_order():
    for name, arguments in RELEASED["names"].items():
        found, wanted = resolve_name(name), arguments.split()
        assert not wanted or list(inspect.signature(found).parameters)[: len(wanted)] == wanted, (
            name
        )


def test_every_config_key_keeps_its_default_and_every_rule_its_name():
    defaults, given = read_config({}).model_dump(), read_config(RELEASED["config"]).model_dump()
    assert given == defaults | {"datasets": {}}
    rules = "".join(path.read_text() for path in ROOT.glob("workflow/rules/*.smk"))
    assert set(RELEASED["rules"].split()) <= set(re.findall(r"^rule (\w+):", rules, re.MULTILINE))
