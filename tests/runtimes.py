"""The language runtimes to test with: the system's, and those in $WHYWAIT_RUNTIMES/*/bin."""
import json
import os
from pathlib import Path

from product import whywait


def installed(program):
    """Paths by label, for go, java, node or python3. './run runtimes' fetches others."""
    others = os.environ.get("WHYWAIT_RUNTIMES")
    found = sorted(Path(others).glob(f"{program.rstrip('3')}-*/bin/{program}")) if others else []
    return {"system": Path("/usr/bin", program), **{path.parts[-3]: path for path in found}}


def stacks_in(recording, pid):
    """Its samples and tasks, as 'whywait dump --stacks' lists them."""
    lines = whywait("dump", recording, "--stacks", "-p", pid, "--format", "json").stdout
    return list(map(json.loads, lines.splitlines()))
