"""Fail unless this environment holds just the lowest version of all that a user may install.

A development tool that needs a newer one would otherwise leave that floor untested.
"""

import sys
import tomllib
from importlib.metadata import version
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import Version

project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
extras = [found for name, found in project["optional-dependencies"].items() if name != "dev"]
untested = [
    f"{wanted} has {version(wanted.name)} here"
    for group in [project["dependencies"], *extras]
    for wanted in map(Requirement, group)
    if not any(
        Version(Version(version(wanted.name)).base_version) == Version(bound.version)
        for bound in wanted.specifier
    )
]
sys.exit("\n".join(untested) or None)
