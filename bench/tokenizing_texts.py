"""Real text of several kinds, from Debian's packages and Python's library. No paragraph comes twice."""

import gettext
import re
import subprocess
import sysconfig
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from bench.processes import RunFailed

TEXT_BYTES = 8_000  # About a prompt's size.


def files_of(*packages: str) -> list[Path]:
    listing = subprocess.run(
        ["dpkg-query", "--listfiles", *packages], capture_output=True, text=True, check=False
    )
    if listing.returncode != 0:
        raise RunFailed(f"its text is missing; install {' '.join(packages)}")
    return sorted({Path(line).resolve() for line in listing.stdout.splitlines() if Path(line).is_file()})


def prose() -> Iterator[str]:
    """Without code, markup or line wrapping."""
    for path in files_of("fortunes", "perl-doc"):
        if path.suffix == ".pod" or (path.parent.name == "fortunes" and not path.suffix):
            for block in re.split(r"\n%?\n", path.read_text(errors="ignore")):
                if block[:1].isalpha() and len(block) >= 80:
                    yield " ".join(re.sub(r"[A-Z]<([^<>]*)>", r"\1", block).split())


def code() -> Iterator[str]:
    for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")):
        yield from path.read_text().split("\n\n")


def messages(*languages: str) -> Iterator[str]:
    """The translations of common programs' help and errors."""
    for path in files_of("apt", "bash", "coreutils", "dpkg", "git"):
        if path.suffix == ".mo" and path.parent.parent.name in languages:
            with path.open("rb") as file:
                catalog = vars(gettext.GNUTranslations(file))["_catalog"]
            yield from (" ".join(message.split()) for english, message in catalog.items() if english)


KINDS: dict[str, Callable[[], Iterable[str]]] = {
    "English": prose,
    "Python": code,
    "German, Spanish and Russian": lambda: messages("de", "es", "ru"),
    "Chinese and Japanese": lambda: messages("ja", "zh_CN", "zh_TW"),
}


def texts_of(kind: str, limit: int) -> list[bytes]:
    """Up to about `limit` bytes in all."""
    texts = [b""]
    for paragraph in dict.fromkeys(KINDS[kind]()):
        if len(texts[-1]) >= TEXT_BYTES:
            if sum(map(len, texts)) >= limit:
                break
            texts.append(b"")
        texts[-1] += paragraph.replace("\0", "").encode() + b"\n\n"
    if len(texts) == 1:
        raise RunFailed(f"no {kind} was found; does /etc/dpkg/dpkg.cfg.d exclude files from packages?")
    return texts
