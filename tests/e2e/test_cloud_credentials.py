"""Each source of credentials, against stand-ins on loopback. botocore checks AWS's signatures."""

import base64
import hashlib
import json
import re
import time
from pathlib import Path

import pytest
from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from support.cloud import cloud_environment, service
from support.runs import run

SIM = ["--server.type", "sim", "--concurrency", 1, "--requests", 1, "--output-len", 2]


def keys_of(name):
    return {"AccessKeyId": name, "SecretAccessKey": f"secret-of-{name}", "Token": f"token-of-{name}"}


def signer_of(call):
    """The key id and region of a call whose signature is right."""
    pattern = r"Credential=(.*?)/\d+/(.*?)/(\w+)/aws4_request, SignedHeaders=(.*), Signature=(.*)"
    key_id, region, api, names, signature = re.search(pattern, call.headers["authorization"]).groups()
    assert {"host", *(name for name in call.headers if name.startswith("x-amz-"))} <= set(names.split(";"))
    assert call.headers["x-amz-content-sha256"] == hashlib.sha256(call.body).hexdigest()
    headers = {name: call.headers[name] for name in names.split(";")}
    request = AWSRequest(call.method, f"http://{call.headers['host']}{call.target}", headers, call.body)
    request.context["timestamp"] = call.headers["x-amz-date"]
    auth = S3SigV4Auth(Credentials(key_id, f"secret-of-{key_id}"), api, region)
    assert signature == auth.signature(auth.string_to_sign(request, auth.canonical_request(request)), request)
    return key_id, region


def aws(call):
    if call.path.startswith("/bucket"):
        return "<Result/>"
    if call.path == "/container" and call.headers.get("authorization") == "pod-pass":
        return keys_of("container")
    if (call.method, call.path) == ("PUT", "/latest/api/token"):
        return "session-pass"
    if call.headers.get("x-aws-ec2-metadata-token") == "session-pass":
        return keys_of("instance") if call.path.endswith("/security-credentials/role") else "role"
    if call.method == "POST":
        form = call.form
        caller = form["WebIdentityToken"] if form["Action"].endswith("WebIdentity") else signer_of(call)[0]
        keys = keys_of(f"{form['RoleArn']}-as-{caller.removeprefix('jwt-of-')}")
        keys["SessionToken"] = keys.pop("Token")
        return "".join(f"<{name}>{value}</{name}>" for name, value in keys.items())
    return None


def attempt(answer, key, files=None, env=None, code=0, **keys):
    for name, content in (files or {}).items():
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    with service(answer) as cloud:
        for name in files or {}:
            Path(name).write_bytes(Path(name).read_bytes().replace(b"@CLOUD@", cloud.url.encode()))
        extra = {name: value.replace("@CLOUD@", cloud.url) for name, value in (env or {}).items()}
        settings = {f"storage.{key}": {"bucket_name": "bucket", **keys}, "log-level": "DEBUG"}
        result = run(*SIM, settings=settings, env=cloud_environment(cloud.url, Path.cwd()) | extra, code=code)
    left = result.stdout + result.stderr + "".join(p.read_text("latin-1") for p in result.folder.iterdir())
    assert not re.search("(secret|token|jwt)-of-", left)
    return result, cloud.calls


def to_s3(files=None, env=None, answer=aws, **options):
    return attempt(answer, "simple_storage_service", files, env, **options)


def profile(heading, name):
    return f"[{heading}]\naws_access_key_id = {name}\naws_secret_access_key = secret-of-{name}\n"


VARIABLES = {"AWS_ACCESS_KEY_ID": "env", "AWS_SECRET_ACCESS_KEY": "secret-of-env"}
DEFAULT = {"aws-credentials": profile("default", "file")}
AWS_SOURCES = {
    "env": (DEFAULT, VARIABLES),
    "file": (DEFAULT, {}),
    "named": ({**DEFAULT, "aws-config": profile("profile work", "named")}, {"AWS_PROFILE": "work"}),
    "windows": (
        {"aws-credentials": profile("default", "windows").replace("\n", "\r\n").encode("utf-16")},
        {},
    ),
    "process": (
        {"aws-config": "[default]\ncredential_process = cat k", "k": json.dumps(keys_of("process"))},
        {},
    ),
    "role-as-pod": ({"jwt": "jwt-of-pod\n"}, {"AWS_WEB_IDENTITY_TOKEN_FILE": "jwt", "AWS_ROLE_ARN": "role"}),
    "b-as-a-as-file": (
        {
            **DEFAULT,
            "aws-config": "[profile a]\nrole_arn=a\nsource_profile=default\n"
            "[profile b]\nrole_arn=b\nsource_profile=a",
        },
        {"AWS_PROFILE": "b"},
    ),
    "container": (
        {"pass": "pod-pass"},
        {
            "AWS_CONTAINER_CREDENTIALS_FULL_URI": "@CLOUD@/container",
            "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": "pass",
        },
    ),
    "instance": ({}, {}),
}


@pytest.mark.parametrize("source", AWS_SOURCES)
def test_aws_credentials_come_from(source):
    _, calls = to_s3(*AWS_SOURCES[source], path="a b/é+=&")
    uploads = [call for call in calls if call.path.startswith("/bucket")]
    assert "/bucket/a b/é+=&/run.json" in [call.path for call in uploads]
    assert {signer_of(call) for call in uploads} == {(source, "us-east-1")}
    lasting = source in ("env", "file", "named", "windows")
    assert uploads[-1].headers.get("x-amz-security-token") == (None if lasting else f"token-of-{source}")


@pytest.mark.parametrize(
    ("files", "env", "message"),
    [
        ({}, {}, "found no AWS credentials"),
        ({}, {"AWS_ACCESS_KEY_ID": "env"}, "the environment gave no secret key"),
        ({"aws-credentials": profile("default", '"file"')}, {}, "write values bare"),
        (DEFAULT, {"AWS_PROFILE": "wrok"}, '"wrok" is in neither'),
        ({"aws-config": "[default]\nsso_session = s"}, {}, "aws configure export-credentials"),
        ({"aws-config": "[default]\nrole_arn = r\nsource_profile = default"}, {}, "no credentials to assume"),
        ({"aws-credentials": "[default]\nsecret-of-file"}, {}, "aws-credentials:2: error"),
    ],
)
def test_aws_credentials_that_are_missing_or_wrong_are_explained(files, env, message):
    assert message in to_s3(files, env, answer=lambda call: None, code=1)[0].stderr


def test_s3_follows_the_bucket_to_its_region_and_waits_out_a_busy_spell():
    busy = [(503, "<Error><Code>SlowDown</Code></Error>")] * 2

    def answer(call):
        if signer_of(call)[1] != "eu-west-1":
            return 301, "", {"x-amz-bucket-region": "eu-west-1"}
        return busy.pop() if busy and call.path.endswith("run.json") else "<Result/>"

    _, calls = to_s3(env=VARIABLES, answer=answer, region_name="us-west-2")
    assert [signer_of(call)[1] for call in calls[:2]] == ["us-west-2", "eu-west-1"]
    assert sum(call.path.endswith("run.json") for call in calls) == 3


@pytest.fixture(scope="module")
def private_key():
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


def decoded(part):
    return base64.urlsafe_b64decode(part + "==")


def google(private_key):
    def issue(form):
        if "assertion" in form:
            signed, _, signature = form["assertion"].rpartition(".")
            private_key.public_key().verify(
                decoded(signature), signed.encode(), padding.PKCS1v15(), hashes.SHA256()
            )
            claims = json.loads(decoded(signed.partition(".")[2]))
            assert claims["iat"] <= time.time() < claims["exp"]
            return claims["iss"]
        return (form.get("refresh_token") or form["subject_token"]).rpartition("-of-")[2]

    def answer(call):
        if "/storage/v1/" in call.path:
            return "{}"
        if call.path == "/token":
            return {"access_token": f"token-of-{issue(call.form)}"}
        if call.path == "/impersonate":
            return {"accessToken": call.headers["authorization"].removeprefix("Bearer ") + "-as-robot"}
        if call.path.endswith("/default/token") and call.headers.get("metadata-flavor") == "Google":
            return {"access_token": "token-of-machine"}
        return None

    return answer


USER = {
    "type": "authorized_user",
    "client_id": "c",
    "client_secret": "secret-of-c",
    "refresh_token": "jwt-of-user",
}
FEDERATED = {
    "type": "external_account",
    "audience": "pool",
    "subject_token_type": "jwt",
    "token_url": "@CLOUD@/token",
    "credential_source": {"file": "jwt"},
}
AS_ROBOT = {"service_account_impersonation_url": "@CLOUD@/impersonate"}
GOOGLE_SOURCES = {
    "robot": {"type": "service_account", "client_email": "robot", "token_uri": "@CLOUD@/token"},
    "user": USER,
    "pod": FEDERATED,
    "pod-as-robot": FEDERATED | AS_ROBOT,
    "user-as-robot": {"type": "impersonated_service_account", "source_credentials": USER, **AS_ROBOT},
    "machine": None,
}


@pytest.mark.parametrize("source", GOOGLE_SOURCES)
def test_google_credentials_come_from(source, private_key):
    files, env = {"jwt": "jwt-of-pod"}, {}
    if source == "robot":
        pem = private_key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        files["key.json"] = json.dumps({**GOOGLE_SOURCES[source], "private_key": pem.decode()})
        env = {"GOOGLE_APPLICATION_CREDENTIALS": "key.json"}
    elif GOOGLE_SOURCES[source]:
        files["application_default_credentials.json"] = json.dumps(GOOGLE_SOURCES[source])
    _, calls = attempt(google(private_key), "google_cloud_storage", files, env)
    uploads = [call for call in calls if call.path == "/upload/storage/v1/b/bucket/o"]
    assert {call.headers["authorization"] for call in uploads} == {f"Bearer token-of-{source}"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "found no Google credentials"),
        ("{", "not a JSON object"),
        ('{"type": "gdch"}', 'type "gdch" are not supported'),
        ('{"type": "service_account", "client_email": "a", "private_key": "secret-of-a"}', "not an RSA key"),
        (json.dumps(USER), "invalid_grant: revoked"),
    ],
)
def test_google_credentials_that_are_missing_or_wrong_are_explained(content, message):
    refusal = (400, {"error": "invalid_grant", "error_description": "revoked jwt-of-user" if content else ""})
    files = {"application_default_credentials.json": content} if content else {}
    assert message in attempt(lambda call: refusal, "google_cloud_storage", files, code=1)[0].stderr
