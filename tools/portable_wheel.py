"""Makes a wheel that needs none of Debian's libraries: portable_wheel.py WHEEL OUT_FOLDER.

auditwheel copies the libraries in and works out the platform tag. This adds their licences, and the
part of nanobind that lets inferometer.enforcer run on each other version of Python.
"""

import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

COMMON_LICENCES = Path("/usr/share/common-licenses")
PYTHON_VERSIONS = ("3.10", "3.11", "3.12", "3.13", "3.14", "3.15")
INDEX_HEAD = """\
The libraries in inferometer.libs are Debian's builds, changed only in their names and search paths. They
are linked dynamically, so each may be replaced. `apt-get source SOURCE=VERSION` or
https://snapshot.debian.org gives their sources. PACKAGE.txt has each one's licence, and common-licenses
the texts that those refer to.

FILE PACKAGE SOURCE=VERSION
"""


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def owner_of(bundled: Path) -> str:
    """The Debian package of a library, to whose name auditwheel has added a hash."""
    name = re.sub(r"-[0-9a-f]{8}(?=\.)", "", bundled.name)
    return output_of("dpkg-query", "--search", f"*/lib/*-linux-gnu/{name}").split(": ")[0]


def add_licences(libraries: list[Path], folder: Path) -> None:
    (folder / COMMON_LICENCES.name).mkdir(parents=True)
    index = INDEX_HEAD
    for library in libraries:
        fields = "${Package} ${source:Package}=${source:Version}"
        package, source = output_of("dpkg-query", "--show", "-f", fields, owner_of(library)).split()
        index += f"{library.name} {package} {source}\n"
        licence = Path("/usr/share/doc", package, "copyright").read_bytes()
        (folder / f"{package}.txt").write_bytes(licence)
        for common in COMMON_LICENCES.iterdir():
            if bytes(common) in licence:
                shutil.copy(common, folder / COMMON_LICENCES.name)
    (folder / "README.txt").write_text(index)


def add_backends(package: Path) -> None:
    """A dependency on them would keep the wheel from installing offline, or where there is none."""
    with tempfile.TemporaryDirectory() as scratch:
        for version in PYTHON_VERSIONS:
            options = ["--only-binary=:all:", f"--python-version={version}", f"--dest={scratch}"]
            output_of(sys.executable, "-m", "pip", "download", *options, "nanobind-backend==1.*")
        for path in Path(scratch).glob("*.whl"):
            with zipfile.ZipFile(path) as wheel:
                [name] = [name for name in wheel.namelist() if "/_nb_backend_v1." in name]
                (package / Path(name).name).write_bytes(wheel.read(name))


def main(wheel: str, out: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        # Arrow comes from the `parquet` extra.
        excluded = ["--exclude", "libarrow.so.*", "--exclude", "libparquet.so.*"]
        output_of(sys.executable, "-m", "auditwheel", "repair", *excluded, "--wheel-dir", scratch, wheel)
        [repaired] = Path(scratch).glob("*.whl")
        output_of(sys.executable, "-m", "wheel", "unpack", "--dest", scratch, repaired)
        [metadata] = Path(scratch).glob("*/*.dist-info")
        add_licences(sorted((metadata.parent / "inferometer.libs").iterdir()), metadata / "licenses/bundled")
        add_backends(metadata.parent / "inferometer/enforcer")
        output_of(sys.executable, "-m", "wheel", "pack", "--dest-dir", out, metadata.parent)


if __name__ == "__main__":
    main(*sys.argv[1:])
