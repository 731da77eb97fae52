"""The README and the manual: their commands run, their configs load, and what they name exists."""

import re
from pathlib import Path

import pytest
import yaml
from support.manual import Terminal, blocks, inline_code
from support.otlp import receiver
from support.program import ROOT, inferometer
from support.sim import simulator

REFERENCE = ROOT / "docs/reference"
GENERATED = [REFERENCE / f"{name}.md" for name in ("commands", "settings", "metrics", "verdicts", "servers")]
WRITTEN = sorted(set((ROOT / "docs").rglob("*.md")) - set(GENERATED))
every_page = pytest.mark.parametrize(
    "page", [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *WRITTEN], ids=lambda page: page.stem
)

# What cannot run here, or would take both cores, and the test that does the same.
COVERED_ELSEWHERE = {
    r"pip install dist/": "real/test_packages.py::test_the_wheel_needs_no_library_of_debians",
    r"pip install .* git\+": "real/test_packages.py::test_pip_builds_the_last_commit_from_a_git_url",
    r"sudo apt-get install \./dist/": "real/test_packages.py::test_the_deb_brings_what_it_needs",
    r"sudo apt-get install g\+\+": (
        "e2e/test_install.py::test_the_manual_lists_every_package_that_the_build_needs"
    ),
    r"(sudo )?cmake |export PATH=": "e2e/test_install.py::test_the_installed_program_runs_the_demo",
    r"inferometer selftest$": (
        "e2e/test_selftest.py::test_it_measures_each_load_against_the_simulators_clock_and_writes_nothing"
    ),
    r"mpirun ": "real/test_mpi.py::test_three_shards_send_and_count_what_one_process_does",
    r"sbatch ": "real/test_slurm.py::test_three_nodes_send_and_count_what_one_process_does",
    r"docker build ": "real/test_image.py::test_the_image_runs_the_demo_as_a_user_who_is_not_root",
    r"helm install ": "real/test_helm_chart.py::test_three_pods_meet_in_a_volume",
}
RUNS_HERE = r"(\w+=\S+ )*(inferometer|curl|echo|export|jq|source|zstdcat) "

# Flags that make a command quick; the first pattern that matches applies. The last of a repeated flag wins.
BENCHMARK = r"inferometer (?!--analyze|--version|--help)-"
SHORTENED = {
    r"inferometer demo": "--load.trace.speed 200 --duration 20",
    r"inferometer study": "--duration 0.15 --repeat 1 --no-strict",
    r"inferometer calibrate": "--duration 2 --concurrency 8 --input-len 64 --output-len 8 --load.interval 0",
    r"inferometer search": "--rate 200 --max 200 --duration 0.15 --load.interval 0",
    r"--load\.sweep": "--duration 0.2 --load.sweep.timeout 0.5 --load.interval 0",
    r"-c users\.yaml": "--duration 0.2 --load.ramp_up 0 --data.multi_turn.think_time.mean 0.01",
    r"-c agents\.yaml": "--data.synthetic_agentic.max_wait_ms 10 --data.synthetic_agentic.num_sessions 2",
    r"--rate \d+ --requests": "--rate 100",
    r"--out broken": "--concurrency 50",
    r"-c (examples/|accuracy|recorded)|--trace|--requests": "",
    BENCHMARK: "--duration 0.4 --load.interval 0",
}


def shortened(command: str) -> str:
    flags = next((flags for pattern, flags in SHORTENED.items() if re.search(pattern, command)), "")
    return re.sub(r"(?= [|&>](?: |$)(?:[^']*'[^']*')*[^']*$)|$", lambda _: f" {flags}", command, count=1)


def labels(output: str) -> set[str]:
    """The headings in the left margin, which a shortened run prints too."""
    return set(re.findall(r"^[A-Z][a-z]+(?: [a-z]+)?(?=  )", output, re.MULTILINE))


def check_dev_command(command: str) -> None:
    name, *arguments = command.partition("./dev ")[2].split()
    assert re.search(rf"^  {name}\)", (ROOT / "dev").read_text(), re.MULTILINE), command
    assert all((ROOT / path).exists() for path in arguments if path.startswith("tests/")), command


def follow(terminal: Terminal, line: str) -> None:
    command, _, comment = (part.strip() for part in line.partition("  # "))
    command = command.removeprefix("build/")
    if "./dev " in command:
        return check_dev_command(command)
    for pattern, test in COVERED_ELSEWHERE.items():
        if re.match(pattern, command):
            file, name = test.split("::")
            assert f"def {name}(" in (ROOT / "tests" / file).read_text()
            return
    assert re.match(RUNS_HERE, command), f"no test covers: {command}"
    if re.match(BENCHMARK, command) and "--shard" not in command:
        terminal.run(command.replace("inferometer", "inferometer validate", 1).replace(" --json", ""))
    expected = re.match(r"exits with (\d+)", comment)
    # Two such short runs can differ by more than any tolerance.
    usual = (0, 3) if command.startswith("inferometer compare") else (0,)
    terminal.run(shortened(command), (int(expected[1]),) if expected else usual)


@every_page
def test_a_reader_can_follow_the_commands(page: Path) -> None:
    delays = ("--time-to-first-token", "20ms", "--inter-token-latency", "1ms")
    with (
        simulator(*delays, "--served-model-name", "demo", "gpt-4o-mini") as server,
        receiver() as collector,
        Terminal() as terminal,
    ):
        terminal.addresses = {
            "http://localhost:8000": server.url,
            "https://api.openai.com": server.url,
            "http://localhost:4317": collector.env["OTEL_EXPORTER_OTLP_ENDPOINT"],
        }
        for block in blocks(page):
            assert block.language in ("sh", "yaml", "json", "text", "cpp", "cmake", "python")
            if block.title:
                Path(block.title).write_text(terminal.local(block.text))
            elif block.language == "sh":
                for command in block.commands():
                    follow(terminal, command)
            elif block.language == "text":
                assert labels(block.text) <= labels(terminal.printed), "the sample output is out of date"


@every_page
def test_the_configs_are_valid(page: Path) -> None:
    for block in blocks(page):
        if block.language == "yaml":
            Path("example.yaml").write_text(block.text)
            server = [] if "server" in yaml.safe_load(block.text) else ["--url", "http://localhost:8000"]
            assert inferometer("validate", "-c", "example.yaml", *server).stderr == ""


@every_page
def test_the_flags_and_keys_in_the_text_exist(page: Path) -> None:
    reference = "".join(path.read_text() for path in GENERATED) + inferometer("benchmark", "--help").stdout
    known = set(re.findall(r"[\w.\[\]-]+", reference))
    of_other_programs = {"--bind-to", "--component", "--enable-metrics", "--enable-prompt-tokens-details"}
    of_other_programs |= {"--metrics", "--only", "--save-result", "--set-file"}
    for code in inline_code(page):
        if code.startswith("./dev "):
            check_dev_command(code)
        elif code.startswith(("--", "inferometer ")):
            for flag in set(re.findall(r"--[\w.-]+", code)) - of_other_programs:
                assert flag in known or flag.removeprefix("--") in known, code
        elif key := re.match(r"(api|data|load|metrics|report|server|storage)\.(?!html|txt)[\w.\[\]]+", code):
            assert key[0] in known, code


def test_the_verdict_codes_to_troubleshoot_exist() -> None:
    page = (ROOT / "docs/how-to/troubleshoot.md").read_text()
    codes = re.findall(r"`(\w+)`", "".join(re.findall(r"^\| (`.*?) \|", page, re.MULTILINE)))
    assert len(codes) > 10
    assert set(codes) <= set(re.findall(r"^## (\w+)", (REFERENCE / "verdicts.md").read_text(), re.MULTILINE))


def test_a_command_that_nothing_covers_fails() -> None:
    with Terminal() as terminal:
        with pytest.raises(AssertionError, match="no test covers"):
            follow(terminal, "kubectl apply -f job.yaml")
        with pytest.raises(KeyError, match="example.com"):
            follow(terminal, "inferometer --url https://example.com")


def test_the_manual_keeps_to_its_size() -> None:
    words = {page.stem: len(page.read_text().split()) for page in WRITTEN}
    assert len(WRITTEN) <= 22
    assert sum(words.values()) <= 30_000
    assert words["architecture"] < 1_200


def test_the_code_names_only_pages_that_exist() -> None:
    folders = ("bench", "cmake", "deploy", "examples", "include", "src", "tests", "tools")
    files = [path for folder in folders for path in (ROOT / folder).rglob("*") if path.is_file()]
    for file in [ROOT / "pyproject.toml", *(path for path in files if path.suffix != ".pyc")]:
        for name in re.findall(rb"\bdocs/[\w/-]+\.md", file.read_bytes()):
            assert (ROOT / name.decode()).exists(), file
