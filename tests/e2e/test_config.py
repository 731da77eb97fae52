import json
from pathlib import Path

import pytest
import yaml
from support.program import ROOT, inferometer

URL = ("--url", "http://127.0.0.1:1")


def printed(*arguments):
    return yaml.safe_load(inferometer("validate", "--print", *arguments).stdout)


def test_pyyaml_reads_the_saved_config_to_the_values_given():
    words = [
        "no",
        "y",
        "1e3",
        "1:30",
        "010",
        "~",
        "",
        "2024-01-31",
        "a: b",
        "<<",
        "=",
        "\x85\u2028\x00\U0001f600",
    ]
    body = {"words": words, "numbers": [1e-7, 1e22, 1.0, -3, 2**70], "50256": None, "on": [[], {}, [[True]]]}
    saved = printed(*URL, "--api.extra_body", json.dumps(body), "--seed=7")
    assert json.dumps(saved["api"]["extra_body"]) == json.dumps(body)
    assert saved["load"]["base_seed"] == 7
    assert saved["load"]["worker_max_concurrency"] is None


def test_a_saved_config_is_saved_again_unchanged():
    first = inferometer("validate", "--print", *URL, "--rate", "2.5", "--duration", "30s").stdout
    Path("config.yaml").write_text(first, encoding="utf-16")
    second = inferometer("validate", "--print", "--config", "config.yaml")
    assert (second.stdout, second.stderr) == (first, "")


def test_validate_refuses_an_unknown_key_by_line():
    Path("a.yaml").write_text("server: {type: sim}\nload: {stages: [{rate: 1, duration: 1}]}\nnotes: x\n")
    assert 'a.yaml:3: error: unknown key "notes"' in inferometer("validate", "-c", "a.yaml", code=1).stderr


def test_log_level_silences_notes():
    config = ROOT / "tests/fixtures/config/saved_rate.yaml"
    assert "use_server_output_tokens" in inferometer("validate", "-c", config).stderr
    assert inferometer("validate", "--config_file", config, "--log-level", "WARNING").stderr == ""


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["--concurency", "4"], 2, "did you mean --concurrency?"),
        (["--con", "4"], 2, "did you mean --config_file or --concurrency?"),
        (["--api-kye=SECRET"], 2, "did you mean --api-key?"),
        (["--api-key", "Bearer", "SECRET"], 2, "belongs to no flag"),
        (["--api.streaming"], 2, "--api.streaming needs a value"),
        (["--log-level", "loud"], 2, "--log-level: must be"),
        (["--rate", "fast"], 2, "must be a number"),
        (["-a"], 2, "unknown flag -a"),
        (["-c", "missing.yaml"], 1, "missing.yaml: error: cannot open"),
    ],
)
def test_a_wrong_command_line_is_explained(arguments, code, message):
    errors = inferometer("validate", *URL, *arguments, code=code).stderr
    assert message in errors
    assert "SECRET" not in errors
