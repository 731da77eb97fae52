"""What the tests of each way to install have in common."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from support.program import ROOT
from support.runs import OFFLINE, Run

USER_CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
CACHE = Path(os.environ.get("INFEROMETER_DEV_CACHE", USER_CACHE / "inferometer"))
SHELL_FILES = (
    "share/bash-completion/completions/inferometer",
    "share/fish/vendor_completions.d/inferometer.fish",
)


def call(*command: str | Path, code: int = 0, env: dict[str, str] | None = None) -> str:
    """Both outputs of a command that ends with `code`."""
    result = subprocess.run(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env={**os.environ, **OFFLINE, "PYTHONPATH": "", **(env or {})},
        check=False,
    )
    assert result.returncode == code, result.stdout
    return result.stdout


def copy_minimal_debian(root: Path) -> None:
    base = CACHE / "debian-12"
    if not base.exists():
        call("debootstrap", "--variant=minbase", "bookworm", root)
        call("mv", root, base)
    call("cp", "--archive", base, root)
    call("cp", "/etc/resolv.conf", root / "etc")


def check_demo(program: Sequence[str | Path], out: Path, root: Path = Path("/")) -> None:
    """`root` is the folder that `program` sees as its root."""
    assert ROOT not in out.parents
    call(*program, "demo", "--load.trace.speed", "200", "--out", "/" / out.relative_to(root))
    assert Run(out).summary["successes"]["count"] == 1000
    assert "Chart.js" in (out / "report.html").read_text()


def check_shared_files(prefix: Path) -> None:
    assert all((prefix / name).is_file() for name in SHELL_FILES)
    assert list(prefix.glob("share/zsh/*/_inferometer"))
    assert list(prefix.glob("share/man/man1/inferometer.1*"))
    assert "CC BY 4.0" in (prefix / "share/doc/inferometer/NOTICE").read_text()
