"""The Dockerfile's steps without Docker: its last stage is followed in a minimal Debian under chroot."""

import json
import os
import shutil
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest
from support.packages import call, check_demo, copy_minimal_debian
from support.program import ROOT

DOCKERFILE = (ROOT / "deploy/Dockerfile").read_text().replace("\\\n", "")
STEPS = [line.split(" ", 1) for line in DOCKERFILE.splitlines() if line and not line.startswith("#")]
SPLIT = max(index for index, (verb, _) in enumerate(STEPS) if verb == "FROM")


class Image:
    def __init__(self, root):
        self.root = root
        self.settings = {"USER": "0:0", "WORKDIR": "/"}

    @property
    def prefix(self):
        isolate = ["unshare", "--pid", "--kill-child", f"--mount-proc={self.root}/proc"]
        enter = ["chroot", f"--userspec={self.settings['USER']}", self.root]
        variables = ["PATH=/usr/sbin:/usr/bin", "HF_HUB_OFFLINE=1"]
        return [*isolate, *enter, "env", "-i", "-C", self.settings["WORKDIR"], *variables]

    @property
    def entrypoint(self):
        return [*self.prefix, *json.loads(self.settings["ENTRYPOINT"])]

    def follow(self, verb, rest, dist):
        if verb == "RUN":
            call(*self.prefix, "sh", "-c", rest)
        elif verb == "COPY":
            stage, *patterns, target = rest.split()
            assert stage == "--from=build"
            folder = self.root / target.lstrip("/")
            folder.mkdir(exist_ok=True)
            for pattern in patterns:
                (package,) = dist.glob(pattern.removeprefix("/src/dist/"))
                shutil.copy(package, folder)
        else:
            assert verb in ("USER", "WORKDIR", "ENTRYPOINT", "CMD"), f"this test cannot follow {verb}"
            self.settings[verb] = rest


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    if os.geteuid() != 0:
        pytest.skip("debootstrap and chroot need root")
    dist, built = tmp_path_factory.mktemp("dist"), Image(tmp_path_factory.mktemp("image") / "root")
    (build,) = (rest for verb, rest in STEPS[:SPLIT] if verb == "RUN")
    call("env", "-C", ROOT, "sh", "-c", build, env={"DIST": str(dist)})
    assert STEPS[SPLIT] == ["FROM", "debian:12-slim"]
    copy_minimal_debian(built.root)
    for verb, rest in STEPS[SPLIT + 1 :]:
        built.follow(verb, rest, dist)
    yield built
    shutil.rmtree(built.root)


def test_the_build_context_is_enough_to_configure_the_build():
    everything, *kept = (line for line in (ROOT / ".dockerignore").read_text().splitlines() if line[0] != "#")
    assert everything == "*"
    Path("context").mkdir()
    call("cp", "-r", *(ROOT / line.removeprefix("!") for line in kept), "context")
    call("cmake", "--preset", "release", "-S", "context")


def test_the_image_runs_the_demo_as_a_user_who_is_not_root(image):
    assert "demo" in call(*image.entrypoint, *json.loads(image.settings["CMD"]))
    folder = image.root / "reports/demo"
    check_demo(image.entrypoint, folder, image.root)
    assert folder.stat().st_uid == 65532


def test_the_image_reads_parquet_and_has_certificate_authorities(image):
    pyarrow.parquet.write_table(pyarrow.table({"prompt": ["From Parquet"]}), image.root / "tmp/rows.parquet")
    data = ["--data.type", "file", "--data.path", "/tmp/rows.parquet"]
    assert "From Parquet" in call(*image.entrypoint, "plan", "--server.type", "sim", *data, "--limit", "1")
    assert "BEGIN CERTIFICATE" in call(*image.prefix, "cat", "/etc/ssl/certs/ca-certificates.crt")
