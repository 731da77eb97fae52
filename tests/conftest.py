import os
import sys

import pytest
from support.cloud import CLOUD_VARIABLES, cloud_environment, service
from support.program import PACKAGE

sys.path.insert(0, str(PACKAGE))
os.environ["PYTHONPATH"] = str(PACKAGE)


@pytest.fixture(autouse=True)
def _own_working_directory(tmp_path, monkeypatch):
    """Runs write their reports to the working directory by default."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True, scope="session")
def _no_real_cloud(tmp_path_factory):
    """Nothing that a test starts finds the developer's credentials, metadata service or collector."""
    others = (*CLOUD_VARIABLES, "OTEL_", "INFEROMETER_API_KEY", "GITHUB_STEP_SUMMARY")
    with service() as nothing, pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(others)]:
            patch.delenv(name)
        for name, value in cloud_environment(nothing.url, tmp_path_factory.mktemp("cloud")).items():
            patch.setenv(name, value)
        yield
