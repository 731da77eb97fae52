"""The .deb and the wheel in a minimal Debian 12, which proves their dependencies; and pip on a git URL."""

import json
import os
import re
import shutil
import ssl
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.mock_server import mock_server
from support.packages import call, check_demo, check_shared_files, copy_minimal_debian
from support.program import ROOT, inferometer
from support.servers import installed

PLAN_PARQUET = ("plan", "--server.type", "sim", "--limit", "1", "--dataset")
# What every manylinux system has.
SYSTEM_LIBRARY = r"lib(c|m|dl|rt|pthread|resolv|z|gcc_s|stdc\+\+)\.so"
FOR_NOTEBOOK = ("matplotlib", "ipykernel", "nbclient")

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="debootstrap and chroot need root")


class Debian:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.enter = ("unshare", "--pid", "--fork", "--mount-proc", f"--root={root}", "env", "-i")
        self.enter += (
            "PATH=/venv/bin:/usr/sbin:/usr/bin",
            "HF_HUB_OFFLINE=1",
            "DEBIAN_FRONTEND=noninteractive",
        )

    def call(self, *command: str, code: int = 0) -> str:
        return call(*self.enter, *command, code=code)

    def install(self, *packages: str) -> None:
        self.call("apt-get", "install", "-y", "--no-install-recommends", *packages)

    def file(self, pattern: str) -> str:
        [path] = self.root.glob(pattern)
        return f"/{path.relative_to(self.root)}"


@pytest.fixture(scope="module")
def dist(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("dist")
    call(ROOT / "dev", "package", env={"DIST": str(folder)})
    return folder


@pytest.fixture
def debian(dist: Path, tmp_path: Path) -> Iterator[Debian]:
    root = tmp_path / "root"
    copy_minimal_debian(root)
    shutil.copytree(dist, root / "dist")
    write_rows(root)
    system = Debian(root)
    system.call("apt-get", "update")
    yield system
    shutil.rmtree(root)


def write_rows(folder: Path) -> None:
    pq.write_table(pa.table({"prompt": ["from a column"]}), folder / "rows.parquet")


def check_enforcer(printed: str) -> None:
    """What examples/enforcer.py prints."""
    assert json.loads(printed).keys() == {"city", "day", "celsius"}


def check_examples(venv: Path) -> None:
    """The installed copies, away from the checkout."""
    examples = shutil.copytree(venv / "share/doc/inferometer/examples", Path("examples"))
    check_enforcer(call(venv / "bin/python", examples / "enforcer.py"))
    own = {"PATH": f"{venv}/bin:/usr/bin", "INFEROMETER": "", "HOME": str(venv.parent)}
    call(venv / "bin/jupyter", "execute", "--inplace", examples / "analysis.ipynb", env=own)
    cells = json.loads((examples / "analysis.ipynb").read_text())["cells"]
    assert any("text/html" in shown.get("data", {}) for cell in cells for shown in cell.get("outputs", []))


def test_every_package_has_the_programs_version(dist: Path) -> None:
    version = inferometer("--version").stdout.split()[1]
    assert sorted(re.split(r"[-_](\d[\d.]*)", path.name)[:2] for path in dist.iterdir()) == [
        [name, version]
        for name in ("inferometer", "inferometer", "inferometer-parquet", "libinferometer-dev")
    ]


@needs_root
def test_the_deb_brings_what_it_needs(debian: Debian) -> None:
    debian.install(debian.file("dist/inferometer_*.deb"))
    check_demo([*debian.enter, "inferometer"], debian.root / "demo", debian.root)
    check_shared_files(debian.root / "usr")
    assert (debian.root / "usr/share/zsh/vendor-completions/_inferometer").exists()
    notices = (debian.root / "usr/share/doc/inferometer/copyright").read_text()
    assert all(text in notices for text in ("CC BY 4.0", "Chart.js", "Permission is hereby granted"))

    assert "inferometer-parquet .deb" in debian.call("inferometer", *PLAN_PARQUET, "/rows.parquet", code=1)
    debian.install(debian.file("dist/inferometer-parquet_*.deb"))
    assert "from a column" in debian.call("inferometer", *PLAN_PARQUET, "/rows.parquet")


@needs_root
def test_the_librarys_deb_builds_the_example(debian: Debian) -> None:
    debian.install(debian.file("dist/libinferometer-dev_*.deb"), "cmake", "g++", "make")
    shutil.copytree(ROOT / "examples/library", debian.root / "project")
    debian.call("cmake", "-S", "/project", "-B", "/built")
    debian.call("cmake", "--build", "/built")
    assert "usage: constrain" in debian.call("/built/constrain", code=2)


@needs_root
def test_the_wheel_needs_no_library_of_debians(debian: Debian, dist: Path) -> None:
    [wheel] = dist.glob("*-py3-none-manylinux_*.whl")
    debian.install("python3-venv")
    debian.call("python3", "-m", "venv", "/venv")
    debian.call("pip", "install", "--no-index", f"/dist/{wheel.name}")
    check_demo([*debian.enter, "inferometer"], debian.root / "demo", debian.root)
    check_shared_files(debian.root / "venv")
    # Python and apt bring some of the same libraries, which must go unused.
    for part in "bin/inferometer", "enforcer/_native.abi3.so":
        loaded = debian.call("ldd", debian.file(f"venv/lib/*/site-packages/inferometer/{part}"))
        outside = re.findall(r"(\S+) => (?!/venv/)", loaded)
        assert [name for name in outside if not re.match(SYSTEM_LIBRARY, name)] == []
    check_enforcer(debian.call("python", "/venv/share/doc/inferometer/examples/enforcer.py"))

    assert "inferometer[parquet]" in debian.call("inferometer", *PLAN_PARQUET, "/rows.parquet", code=1)
    download = ("download", "--python-version=3.11", "--only-binary=:all:", f"--dest={debian.root}/wheels")
    call(sys.executable, "-m", "pip", *download, f"{wheel}[parquet]")
    debian.call("pip", "install", "--no-index", "--find-links=/wheels", "inferometer[parquet]")
    assert "from a column" in debian.call("inferometer", *PLAN_PARQUET, "/rows.parquet")

    check_authorities_are_found_elsewhere(debian)


def check_authorities_are_found_elsewhere(debian: Debian) -> None:
    """Both the load (OpenSSL) and discovery (libcurl) must trust what Red Hat's and SUSE's files hold."""
    request = "req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    call("openssl", *request.split(), "-out", "cert.pem", "-keyout", "key.pem")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("cert.pem", "key.pem")
    debian.call("rm", "-r", "/etc/ssl", "/usr/lib/ssl")
    with mock_server(tls=tls) as server:
        run = ("inferometer", "--url", server.url, "--requests", "2")
        assert "certificate" in debian.call(*run, code=1)
        for place in ("etc/pki/tls/certs/ca-bundle.crt", "etc/ssl/ca-bundle.pem"):
            (debian.root / place).parent.mkdir(parents=True)
            bundle = Path(shutil.copy("cert.pem", debian.root / place))
            assert "mock-model" in debian.call(*run, "--out", f"/{bundle.stem}{bundle.suffix}.run")
            bundle.unlink()


def test_the_wheel_runs_everything_on_another_python_than_built_it(dist: Path, tmp_path: Path) -> None:
    [wheel] = dist.glob("*.whl")
    call(installed("conda/bin/python3.12"), "-m", "venv", "venv")
    call("venv/bin/pip", "install", f"{wheel}[pandas]", *FOR_NOTEBOOK)
    check_demo(["venv/bin/inferometer"], tmp_path / "demo")
    check_examples(tmp_path / "venv")
    [package] = tmp_path.glob("venv/lib/*/site-packages/inferometer")
    assert (package / "py.typed").exists()
    assert (package / "enforcer/_native.pyi").exists()


def test_the_wheel_has_the_licence_of_each_library_in_it(dist: Path) -> None:
    [path] = dist.glob("*.whl")
    with zipfile.ZipFile(path) as wheel:
        [index] = [name for name in wheel.namelist() if name.endswith("licenses/bundled/README.txt")]
        owners = dict(re.findall(r"^(\S+\.so\S*) (\S+) ", wheel.read(index).decode(), re.MULTILINE))
        libraries = re.findall(r"^inferometer\.libs/(.+)", "\n".join(wheel.namelist()), re.MULTILINE)
        assert len(libraries) > 10
        for compiled_in in "nanobind", "robin-map":
            assert b"Copyright" in wheel.read(index.replace("bundled/README", compiled_in))
        for library in libraries:
            assert b"opyright" in wheel.read(index.replace("README", owners[library]))


def test_pip_builds_the_last_commit_from_a_git_url(tmp_path: Path) -> None:
    call(sys.executable, "-m", "venv", "venv")
    # With the preset's flags and paths relative to pip's clone, ccache has the objects.
    cached = {"CMAKE_ARGS": "-DCMAKE_COMPILE_WARNING_AS_ERROR=ON", "CMAKE_CXX_COMPILER_LAUNCHER": "ccache"}
    cached |= {"CXX": "c++", "CCACHE_BASEDIR": str(tmp_path), "TMPDIR": str(tmp_path)}
    head = call("git", "-C", ROOT, "rev-parse", "HEAD").strip()
    source = f"inferometer[pandas,parquet] @ git+file://localhost{ROOT}@{head}"
    call("venv/bin/pip", "install", source, *FOR_NOTEBOOK, env=cached)
    check_examples(tmp_path / "venv")
    check_demo(["venv/bin/inferometer"], tmp_path / "demo")
    check_shared_files(tmp_path / "venv")
    write_rows(tmp_path)
    assert "from a column" in call("venv/bin/python", "-m", "inferometer", *PLAN_PARQUET, "rows.parquet")
