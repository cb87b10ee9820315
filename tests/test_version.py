"""Segue's version is the same wherever it stands."""

import json
import tomllib
from pathlib import Path

from segue.tools.codex import rollout

ROOT = Path(__file__).parents[1]
VERSION = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["version"]


def test_the_plugin_manifests_have_the_version():
    manifests = ROOT.glob("src/segue/plugin/.*-plugin/plugin.json")
    assert {json.loads(path.read_bytes())["version"] for path in manifests} == {VERSION}


def test_a_copy_in_codex_names_the_version_that_wrote_it():
    assert f'"cli_version": "{VERSION}"' in Path(rollout.__file__).read_text(encoding="utf-8")
