"""Every key and choice of the installed inference-perf is in our reference page."""

import json
import os
import re
import subprocess
from pathlib import Path

from support.program import ROOT

USER_CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
CACHE = Path(os.environ.get("INFEROMETER_DEV_CACHE", USER_CACHE / "inferometer"))
PEER_PYTHON = CACHE / "inference-perf/bin/python"
DUMP = "import json; from inference_perf.config import Config; print(json.dumps(Config.model_json_schema()))"


def test_every_key_and_choice_is_declared():
    schema = json.loads(subprocess.run([PEER_PYTHON, "-c", DUMP], capture_output=True, check=True).stdout)
    theirs = set(schema["properties"])
    for definition in schema["$defs"].values():
        theirs.update(definition.get("properties", []), definition.get("enum", []))
    assert len(theirs) > 150
    assert theirs - set(re.findall(r"\w+", (ROOT / "docs/reference/settings.md").read_text())) == set()
