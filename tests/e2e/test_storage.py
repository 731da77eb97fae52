"""Uploads to moto's S3, which checks each signature and policy, and to gcp-storage-emulator."""

# ruff: noqa: F811
import os
import signal
from pathlib import Path

from support.buckets import GCS_KEY, S3_KEY, bucket, gcs, moto_url, s3  # noqa: F401
from support.cloud import service
from support.mock_server import mock_server, three_tokens
from support.program import inferometer
from support.runs import OFFLINE, as_flags, run, running

LOAD = ["--concurrency", 2, "--requests", 4]
SIM = ["--server.type", "sim", *LOAD, "--output-len", 2]


def upload(bucket, *flags, code=0, env=None, settings=None, **keys):
    settings = {bucket.key: {"bucket_name": bucket.name, "path": "runs/a", **keys}, **(settings or {})}
    with bucket.guarded():
        return run(*(flags or SIM), settings=settings, code=code, env={**bucket.env, **(env or {})})


def files_in(folder, prefix):
    return {f"{prefix}{p.relative_to(folder)}": p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_the_bucket_gets_every_file_under_its_own_prefix(bucket):
    settings = {
        "storage.local_storage.report_file_prefix": "here-",
        "report.request_lifecycle.per_request": True,
        "load.lora_traffic_split": [{"name": "org/x", "split": 1}],
    }
    with mock_server(models=[{"id": "m"}, {"id": "org/x"}]) as server:
        flags = ["--url", server.url, "--model", "m", *LOAD]
        result = upload(bucket, *flags, settings=settings, path="/runs/./a", report_file_prefix="there-")
    local = files_in(result.folder, "runs/a/")
    assert "runs/a/here-adapter_org%2Fx_lifecycle_metrics.json" in local
    assert bucket.objects() == {key.replace("here-", "there-"): content for key, content in local.items()}
    assert bucket.content_type("runs/a/there-run.json") == "application/json"
    assert f"Uploaded {len(local)} files" in result.stderr


def test_a_large_file_that_appears_in_a_subfolder_goes_up_in_pieces(bucket):
    def script(reply):
        if reply.number == 0:
            (extra := next(Path().glob("run-*")) / "extra").mkdir()
            (extra / "large.bin").write_bytes(os.urandom((16 << 20) + 5))
        three_tokens(reply)

    with mock_server(script) as server:
        result = upload(bucket, "--url", server.url, *LOAD)
    objects = bucket.objects()
    assert len(objects["runs/a/extra/large.bin"]) > 16 << 20
    assert {k: hash(v) for k, v in objects.items()} == {
        k: hash(v) for k, v in files_in(result.folder, "runs/a/").items()
    }


def test_a_folder_shared_with_the_users_files_gives_up_all_the_runs_and_no_other(gcs):
    Path("notes.txt").write_text("private")
    settings = as_flags({GCS_KEY: {"bucket_name": gcs.name, "path": ""}, "metrics.type": "scrape"})
    inferometer(*SIM, *settings, "--out", ".", env={**OFFLINE, **gcs.env})
    assert set(gcs.objects()) == set(os.listdir()) - {"notes.txt"}


def test_an_earlier_run_moves_aside_whole(bucket):
    two_stages = {
        "load.type": "constant",
        "load.interval": 0,
        "load.stages": [{"rate": 50, "num_requests": 2}] * 2,
    }
    first = upload(bucket, "--server.type", "sim", "--output-len", 2, settings=two_stages)
    second = upload(bucket)
    assert bucket.objects() == files_in(first.folder, "runs/a/earlier-1/") | files_in(
        second.folder, "runs/a/"
    )
    assert "of an earlier run" in second.stderr


def test_a_missing_bucket_stops_the_run_before_any_request(bucket):
    with mock_server() as server:
        result = upload(bucket, "--url", server.url, *LOAD, bucket_name="absent", code=1)
    assert "://absent/runs/a/config.yaml: HTTP 404" in result.stderr
    assert (server.requests, list(result.folder.iterdir())) == ([], [])


def test_s3_refuses_a_wrong_signature(s3):
    result = upload(s3, env={"AWS_SECRET_ACCESS_KEY": "not-the-secret"}, code=1)
    assert "SignatureDoesNotMatch" in result.stderr
    assert "not-the-secret" not in result.stderr
    assert s3.objects() == {}


def test_the_right_to_write_is_needed_and_is_enough(s3):
    assert "AccessDenied" in upload(s3, env=s3.user("s3:Get*", "s3:List*"), code=1).stderr
    result = upload(s3, env=s3.user("s3:PutObject"))
    assert s3.objects() == files_in(result.folder, "runs/a/")


def test_a_failed_upload_keeps_the_local_copy_fills_the_other_bucket_and_exits_1(s3):
    def only_the_config(call):
        return "{}" if b'config.yaml","contentType' in call.body else (403, {"message": "full"})

    with service(only_the_config) as gcs:
        other = {GCS_KEY: {"bucket_name": "b"}}
        result = upload(s3, settings=other, env={"STORAGE_EMULATOR_HOST": gcs.url}, code=1)
    assert "HTTP 403: full" in result.stderr
    assert f"every file is still in {result.folder}" in result.stderr
    assert result.summary["successes"]["count"] == 4
    assert s3.objects() == files_in(result.folder, "runs/a/")


def test_an_interrupted_run_is_uploaded(gcs, monkeypatch):
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", gcs.url.removeprefix("http://"))
    settings = {GCS_KEY: {"bucket_name": gcs.name, "path": "a b/c+d"}}
    with (
        mock_server() as server,
        running("--url", server.url, "--rate", 20, "--duration", 60, settings=settings) as (process, result),
    ):
        server.wait_for_requests(2)
        process.send_signal(signal.SIGTERM)
    assert (process.returncode, result.summary["status"]) == (143, "interrupted")
    assert gcs.objects() == files_in(result.folder, "a b/c+d/")
