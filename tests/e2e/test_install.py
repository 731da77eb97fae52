"""`cmake --install`. The packages are tested in tests/real/test_packages.py."""

import re
import shutil
import tomllib
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.drivers import build_folder, driver
from support.packages import call, check_demo, check_shared_files
from support.program import BINARY, ROOT, inferometer
from support.tokenizer_reference import download
from tokenizers import Tokenizer


@pytest.fixture(scope="module")
def prefix(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """Moved after the installation, which may not depend on where it was put."""
    driver("inferometer-parquet")
    first = tmp_path_factory.mktemp("install") / "first"
    with build_folder() as folder:
        call("cmake", "--install", folder, "--prefix", first)
    return first.rename(first.with_name("moved here"))


def test_the_installed_program_runs_the_demo(prefix: Path, tmp_path: Path) -> None:
    check_demo([prefix / "bin/inferometer"], tmp_path / "demo")
    check_shared_files(prefix)
    assert (prefix / "share/man/man1/inferometer.1").read_text() == inferometer("man").stdout


def test_parquet_is_read_with_the_installed_copy_of_arrow(prefix: Path) -> None:
    pq.write_table(pa.table({"prompt": ["from a column"]}), "rows.parquet")
    flags = ["--server.type", "sim", "--dataset", "rows.parquet", "--limit", "1"]
    assert "from a column" in call(prefix / "bin/inferometer", "plan", *flags)
    arrow = re.findall(r"lib(?:arrow|parquet)\S* => (.*) \(", call("ldd", prefix / "bin/inferometer-parquet"))
    assert [Path(path).is_relative_to(prefix) for path in arrow] == [True, True]


@pytest.mark.skipif(BINARY.parent.name != "build", reason="a sanitized library needs a sanitized program")
def test_another_project_finds_and_runs_the_library(prefix: Path) -> None:
    project = Path(shutil.copytree(ROOT / "examples/library", "project"))
    with (project / "CMakeLists.txt").open("a") as file:
        file.write("add_library(module MODULE constrain.cpp)\n")
        file.write("target_link_libraries(module PRIVATE inferometer::inferometer -Wl,--no-undefined)\n")
    call("cmake", "-G", "Ninja", "-S", project, "-B", "built", f"-DCMAKE_PREFIX_PATH={prefix}")
    call("cmake", "--build", "built")

    tokenizer = download("openai-community/gpt2")
    command = ("built/constrain", tokenizer, '{"type": "array", "items": {"type": "integer"}}')
    ids = Tokenizer.from_file(tokenizer).encode("[1, 23]").ids
    assert call(*command, "[1, 23]").split() == [*map(str, ids), "complete"]
    assert call(*command, "[1, true]", code=1).endswith("refused:  true\n")


def test_a_build_that_lacks_libraries_names_all_of_their_packages() -> None:
    hidden = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("CURL", "simdjson")]
    hidden.append("-DCMAKE_IGNORE_PATH=/usr/share/javascript/chart.js")
    message = call("cmake", "-G", "Ninja", "-S", ROOT, "-B", "lacking", *hidden, code=1)
    assert "apt-get install libcurl4-openssl-dev libsimdjson-dev libjs-chart.js\n" in message


def test_the_manual_lists_every_package_that_the_build_needs() -> None:
    release, _, _ = (ROOT / "cmake/Dependencies.cmake").read_text().partition("if(INFEROMETER_TESTS)")
    needed = set(re.findall(r"^need\w*\((\S+)", release, re.MULTILINE))
    assert len(needed) > 15
    assert needed <= set((ROOT / "docs/start/install.md").read_text().split())


def test_the_wheel_is_built_with_the_pyarrow_that_its_extra_installs() -> None:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    [extra] = project["project"]["optional-dependencies"]["parquet"]
    assert extra in [line.partition(";")[0] for line in project["build-system"]["requires"]]
    assert extra in (ROOT / "tools/requirements.txt").read_text().split()
