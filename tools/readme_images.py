"""Remakes the README's two pictures from one run, in about three minutes: python -m tools.readme_images"""

import html
import io
import json
import os
import pty
import re
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from PIL import Image

from tests.support.browser import browser
from tests.support.program import BINARY, ROOT

RATES = (6, 10, 14, 18, 22, 26)
WIDTH = 1100  # Of both, so that the README shows them at one size.
TERMINAL_STYLE = """
body { margin: 0; background: #16181d; color: #d7dae0 }
pre { margin: 0; padding: 24px 40px; font: 21px/1.2 "DejaVu Sans Mono" }
.sgr1 { font-weight: bold; color: #fff } .sgr2 { color: #8b919c }
.sgr31 { color: #f47067 } .sgr32 { color: #6bc46d } .sgr33 { color: #e3b341 } .sgr36 { color: #56d4dd }
"""


def benchmark(folder: Path) -> str:
    """Returns what the run prints on a terminal. Its reports go to `curve` in `folder`."""
    stages = json.dumps([{"rate": rate, "duration": 25} for rate in RATES])
    config = ROOT / "examples/load_curve.yaml"
    command = [str(BINARY), "-c", str(config), "--load.stages", stages, "--seed", "1", "--out", "curve"]
    variables = {name: value for name, value in os.environ.items() if name != "NO_COLOR"} | {"TERM": "xterm"}
    screen, terminal = pty.openpty()
    shown = b""
    with subprocess.Popen(command, cwd=folder, stdout=terminal, env=variables) as run:
        os.close(terminal)
        with suppress(OSError):  # Reading a terminal fails once its program has ended.
            while more := os.read(screen, 4096):
                shown += more
    os.close(screen)
    if run.returncode != 0:
        raise subprocess.CalledProcessError(run.returncode, command)
    return shown.decode().replace("\r\n", "\n").strip("\n")


def terminal_page(shown: str) -> str:
    def span(colour: re.Match[str]) -> str:
        return "</span><span class='{}'>".format(" ".join(f"sgr{code}" for code in colour[1].split(";")))

    text = re.sub(r"\x1b\[([\d;]*)m", span, html.escape(shown))
    return f"<!doctype html><meta charset=utf-8><style>{TERMINAL_STYLE}</style><pre><span>{text}</span></pre>"


def photograph(page: Path, last: str, margin: int, name: str) -> None:
    """Saves the page from its top to `margin` below the first element that matches `last`."""
    with browser() as chromium:
        chromium.open(page, WIDTH)
        bottom = chromium.evaluate(f"document.querySelector({last!r}).getBoundingClientRect().bottom")
        shot = Image.open(io.BytesIO(chromium.screenshot(bottom + margin)))
    reduced = shot.convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE)
    reduced.save(ROOT / "docs/images" / name, optimize=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        console = Path(scratch, "console.html")
        console.write_text(terminal_page(benchmark(Path(scratch))))
        photograph(console, "pre", 0, "console.png")
        photograph(Path(scratch, "curve/report.html"), "figure", 8, "report.png")
