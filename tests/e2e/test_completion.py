"""Completion, in the real shells, and the man page."""

import os
import pty
import re
import select
import subprocess
import time
from pathlib import Path

import pytest
from support.program import BINARY, inferometer

COMPINIT = "bindkey -e; autoload compinit; compinit -uD"
SHELLS = {
    "bash": (["bash", "--norc", "-i"], "source <(inferometer completion bash)"),
    "zsh": (["zsh", "-f"], f"{COMPINIT}; source <(inferometer completion zsh)"),
    "zsh-fpath": (["zsh", "-f"], f"inferometer completion zsh > _inferometer; fpath+=($PWD); {COMPINIT}"),
    "fish": (["fish", "--no-config", "-i"], "inferometer completion fish | source"),
}
# What is typed before Tab, and the line after it. The cursor is at the "^".
TYPED = {
    "dem": "demo ^",
    "sim fi": "sim fit ^",
    "sim fit --hold": "sim fit --hold-out ^",
    "--concu": "--concurrency ^",
    "--ap": "--api^",
    "demo --loa": "demo --load.^",
    "--load.warmup.num": "--load.warmup.num_requests ^",
    "--server.type sg": "--server.type sglang ^",
    "--server.type=sg": "--server.type=sglang ^",
    "--url http://localhost:8000 --api.streaming f": "--url http://localhost:8000 --api.streaming false ^",
    "-c my_": "-c my_config.yaml ^",
    "--config_file=my_": "--config_file=my_config.yaml ^",
    "--rate my_": "--rate my_^",
    "compare my_": "compare my_config.yaml ^",
    "compare a b --format m": "compare a b --format markdown ^",
}


def offered(*typed: str) -> list[str]:
    kind, *lines = inferometer("completion", "--typed", *typed).stdout.splitlines()
    return ["FILES"] if kind == "files" else [line.partition("\t")[0] for line in lines]


def commands() -> list[list[str]]:
    listed = inferometer("--help-all").stdout.partition("Commands:\n")[2].partition("\n\n")[0]
    names = [line.split()[0] for line in listed.splitlines()]
    return [[name] for name in names]


def subcommands() -> list[list[str]]:
    """These are offered beside the flags, as an argument's choices are not."""
    after = {name: offered(name, "") for [name] in commands()}
    return [
        [name, word] for name, words in after.items() if "--help" in words for word in words if word[0] != "-"
    ]


def flags_in_help(*command: str) -> set[str]:
    text = inferometer(*command, "--help-all").stdout
    return set(re.findall(r"^  (?:-\w, ?)?(--(?!KEY)[\w.-]+)", text, re.MULTILINE))


def enter(terminal: int, keys: str, result: Path) -> str:
    """Types a line that writes `result`."""
    os.write(terminal, f"{keys} > {result}\n".encode())
    deadline, screen = time.monotonic() + 60, b""
    while not (result.exists() and result.read_text().endswith("\n")):
        assert time.monotonic() < deadline, screen.decode(errors="replace")
        if select.select([terminal], [], [], 0.02)[0]:
            screen += os.read(terminal, 65536)
    return result.read_text().strip()


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_in_the_shell(shell: str, tmp_path: Path) -> None:
    Path("my_config.yaml").touch()
    command, setup = SHELLS[shell]
    env = {"HOME": str(tmp_path), "PATH": f"{BINARY.parent}:{os.environ['PATH']}", "TERM": "vt100"}
    terminal, inside = pty.openpty()
    streams = {"stdin": inside, "stdout": inside, "stderr": inside}
    with subprocess.Popen(["setsid", "--ctty", *command], env=env, **streams) as process:
        try:
            enter(terminal, f"{setup}; echo", Path("ready"))
            # After Tab: Ctrl-A and Ctrl-E put the line in quotes, for echo to print.
            lines = {
                typed: enter(terminal, f"inferometer {typed}\t^\x01echo '\x05'", Path(f"line-{number}"))
                for number, typed in enumerate(TYPED)
            }
        finally:
            process.kill()
            os.close(terminal)
            os.close(inside)
    assert lines == {typed: f"inferometer {line}" for typed, line in TYPED.items()}


def test_keys_come_one_level_at_a_time() -> None:
    assert {"--url", "--version", "--load.", "--tokenizer", "--tokenizer."} <= set(offered("--"))
    assert not [word for word in offered("--") if "." in word[:-1]]
    assert {"--data.type", "--data.input_distribution."} <= set(offered("--data."))
    assert "--data." not in offered("--data.")
    assert "lognormal" in offered("--data.input_distribution.type", "")


def test_values_suit_their_flag() -> None:
    assert offered("--log-level", "") == ["DEBUG", "ERROR", "INFO", "WARNING"]
    assert offered("--server.ca_path", "") == offered("--analyze", "a", "") == ["FILES"]
    assert offered("--rate", "") == offered("no-such-command", "") == offered("--no-such-flag=") == []
    assert "--url" in offered("--strict", "")
    assert offered("completion", "") == ["bash", "fish", "zsh"]
    assert offered("benchmark", "") == ["from-config", "offline", "online"]
    assert "--endpoints" in offered("benchmark", "online", "")
    assert offered("benchmark", "online", "--dataset", "") == ["FILES"]
    assert "poisson" in offered("benchmark", "online", "--load-pattern", "")
    assert offered("compare", "--tolerance", "1%", "a", "") == offered("report", "a", "b", "") == ["FILES"]
    assert "--format" in offered("compare", "a", "b", "")


def test_every_command_and_flag_of_the_help_is_offered_and_in_the_man_page() -> None:
    page = inferometer("man").stdout.replace("\\-", "-")
    assert page.startswith(".TH INFEROMETER 1")
    assert sorted([word] for word in offered("")) == sorted(commands())
    assert ["sim", "fit"] in subcommands()
    in_the_page = set(re.findall(r"--[\w.-]+", page))
    for command in commands() + subcommands():
        assert re.search(rf"^\.SS {' '.join(command)}\b.*\n[^.]", page, re.MULTILINE), command
        flags = flags_in_help(*command)
        assert flags <= in_the_page
        first_level = {word.rstrip(".") for word in offered(*command, "--")}
        assert {flag.partition(".")[0] for flag in flags} <= first_level, command


def test_the_man_page_is_clean_roff() -> None:
    Path("page.1").write_text(inferometer("man").stdout)
    lint = subprocess.run(["mandoc", "-T", "lint", "-W", "warning", "page.1"], capture_output=True, text=True)
    assert [line for line in (lint.stdout + lint.stderr).splitlines() if "missing date" not in line] == []
    text = re.sub(".\b", "", subprocess.check_output(["mandoc", "-T", "ascii", "page.1"], text=True))
    assert inferometer("--version").stdout.strip() in text
    assert "--slo EXPR..." in text
    assert "](" not in text


def test_an_unknown_shell_is_a_usage_error() -> None:
    assert "bash, fish or zsh" in inferometer("completion", "tcsh", code=2).stderr
