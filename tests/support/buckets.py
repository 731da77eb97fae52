"""Buckets in moto's S3, which checks each signature and policy, and in gcp-storage-emulator."""

import json
import logging
import urllib.request
from contextlib import contextmanager
from urllib.parse import quote
from uuid import uuid4

import boto3
import pytest
from gcp_storage_emulator.server import create_server
from moto import settings as moto_settings
from moto.server import ThreadedMotoServer

from support.servers import free_port

S3_KEY, GCS_KEY = "storage.simple_storage_service", "storage.google_cloud_storage"


class S3:
    key = S3_KEY

    def __init__(self, url):
        self.url, self.name = url, f"bucket-{uuid4().hex}"
        self.admin("s3").create_bucket(Bucket=self.name)
        self.env = self.user("s3:*")

    def admin(self, api):
        keys = {"aws_access_key_id": "admin", "aws_secret_access_key": "admin"}
        return boto3.client(api, endpoint_url=self.url, region_name="us-east-1", **keys)

    def user(self, *actions):
        iam, name = self.admin("iam"), uuid4().hex
        policy = {
            "Version": "2012-10-17",
            "Statement": [{"Effect": "Allow", "Action": actions, "Resource": "*"}],
        }
        iam.create_user(UserName=name)
        iam.put_user_policy(UserName=name, PolicyName="p", PolicyDocument=json.dumps(policy))
        key = iam.create_access_key(UserName=name)["AccessKey"]
        return {
            "AWS_ACCESS_KEY_ID": key["AccessKeyId"],
            "AWS_SECRET_ACCESS_KEY": key["SecretAccessKey"],
            "AWS_ENDPOINT_URL": self.url,
        }

    @contextmanager
    def guarded(self):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(moto_settings, "INITIAL_NO_AUTH_ACTION_COUNT", 0)
            yield

    def objects(self):
        s3 = self.admin("s3")
        keys = [item["Key"] for item in s3.list_objects_v2(Bucket=self.name).get("Contents", [])]
        return {key: s3.get_object(Bucket=self.name, Key=key)["Body"].read() for key in keys}

    def content_type(self, key):
        return self.admin("s3").head_object(Bucket=self.name, Key=key)["ContentType"]


class Gcs:
    key = GCS_KEY

    def __init__(self, url):
        self.url, self.name = url, f"bucket-{uuid4().hex}"
        self.env = {"STORAGE_EMULATOR_HOST": url}
        self.call("/storage/v1/b?project=p", json.dumps({"name": self.name}).encode())

    def call(self, path, body=None):
        request = urllib.request.Request(self.url + path, body, {"Content-Type": "application/json"})
        with urllib.request.urlopen(request, timeout=30) as reply:
            return reply.read()

    @contextmanager
    def guarded(self):
        yield

    def path_of(self, key):
        return f"/storage/v1/b/{self.name}/o/{quote(key, safe='')}"

    def objects(self):
        items = json.loads(self.call(f"/storage/v1/b/{self.name}/o")).get("items", [])
        return {item["name"]: self.call(self.path_of(item["name"]) + "?alt=media") for item in items}

    def content_type(self, key):
        return json.loads(self.call(self.path_of(key)))["contentType"]


@pytest.fixture(scope="module")
def moto_url():
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


@pytest.fixture
def s3(moto_url):
    return S3(moto_url)


@pytest.fixture
def gcs():
    port = free_port()
    with create_server("127.0.0.1", port, in_memory=True):
        yield Gcs(f"http://127.0.0.1:{port}")


@pytest.fixture(params=["s3", "gcs"])
def bucket(request):
    return request.getfixturevalue(request.param)
