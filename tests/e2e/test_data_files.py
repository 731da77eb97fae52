"""Where data comes from: Parquet files, and datasets on a hub of our own."""

import base64
import datetime
import decimal
import gzip
import io
import json
import os
import random
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard
from support.drivers import driver
from support.mock_hub import MockHub

ROWS = b"".join(b'{"prompt": "row %05d"}\n' % number for number in range(2000))
DATASET = "hf://datasets/acme/rows"
FILE = f"{DATASET}/rows.jsonl"


@pytest.fixture
def hub(tmp_path):
    driver("inferometer-parquet")
    with MockHub(tmp_path / "home") as running:
        publish(running, {"rows.jsonl": ROWS})
        yield running


def publish(hub, files, **options):
    return hub.add("datasets/acme/rows", files, in_storage=True, **options)


def variables(hub, env):
    return {name: value for name, value in {**os.environ, **hub.env(**env)}.items() if value}


def run(hub, *words, code=0, program=None, **env):
    command = [program or driver("bytes_driver"), *map(str, words)]
    result = subprocess.run(command, env=variables(hub, env), capture_output=True, timeout=60, check=False)
    assert result.returncode == code, result.stderr
    return result.stdout if code == 0 else result.stderr.decode()


@contextmanager
def started(hub, *words):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([driver("bytes_driver"), *words], env=variables(hub, {}), **pipes) as process:
        limit = threading.Timer(30, process.kill)
        limit.start()
        try:
            yield process
        finally:
            limit.cancel()
            process.kill()


def listed(hub, *words, **env):
    lines = run(hub, *words, **env).decode().splitlines()
    return [line.rpartition(" ")[0].removeprefix(f"{DATASET}/") for line in lines]


def hold_downloads(hub, after):
    """Downloads from the start stall after so many bytes, until the returned event is set."""
    released = threading.Event()

    def tamper(seen, reply):
        if "signature" in seen.path and "range" not in seen.headers:
            reply.hold = (after, released)

    hub.tamper = tamper
    return released


def ranges(hub):
    return [seen.headers.get("range") for seen in hub.storage.requests]


def blobs(hub):
    return {path.suffix: path.read_bytes() for path in hub.home.glob("hub/*/blobs/*")}


def parquet(table, **options):
    file = io.BytesIO()
    pq.write_table(table, file, **options)
    return file.getvalue()


def json_lines(output):
    return [json.loads(line) for line in output.splitlines()]


TREE = [
    ".gitattributes",
    "README.md",
    "dataset_infos.json",
    "2.0.0/train-00000-of-00001.parquet",
    "3.0.0/train-00001-of-00002.parquet",
    "3.0.0/train-00000-of-00002.parquet",
    "3.0.0/test-00000-of-00001.parquet",
    "extra/b.jsonl.gz",
    "extra/deep/a.jsonl",
    "extra/cat.png",
]
TRAIN = ["3.0.0/train-00000-of-00002.parquet", "3.0.0/train-00001-of-00002.parquet"]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["split", "acme/rows", "3.0.0", "train"], TRAIN),
        (["list", f"{DATASET}/3.0.0/train-*.parquet"], TRAIN),
        (["list", f"{DATASET}/**/test*"], ["3.0.0/test-00000-of-00001.parquet"]),
        (["list", f"{DATASET}/extra/"], ["extra/b.jsonl.gz", "extra/deep/a.jsonl"]),
        (["list", f"{DATASET}/2.0.0"], ["2.0.0/train-00000-of-00001.parquet"]),
        (["list", f"{DATASET}/README.md"], ["README.md"]),
    ],
)
def test_files_are_chosen_from_every_page_and_again_offline(hub, words, expected):
    publish(hub, dict.fromkeys(TREE, b"x"))
    hub.page_size = 3
    assert listed(hub, *words) == expected
    hub.server.requests.clear()
    assert listed(hub, *words, HF_HUB_OFFLINE="1") == expected
    assert hub.server.requests == []


@pytest.mark.parametrize(
    ("files", "words", "expected"),
    [
        (TREE, ["list", DATASET], "several splits: (none), test, train"),
        (TREE, ["list", f"{DATASET}/3.0.0"], f"as in {DATASET}/3.0.0/train-*.parquet;"),
        (["en/train.csv", "fr/train.csv"], ["list", DATASET], "several folders: /en/, /fr/"),
        (["a.csv", "a.jsonl"], ["list", DATASET], "several formats: csv, jsonl"),
        (TREE, ["split", "acme/rows", "", "train"], "several folders: /2.0.0/, /3.0.0/"),
        (TREE, ["split", "acme/rows", "9", "train"], 'no config "9"'),
        (TREE, ["split", "acme/rows", "2.0.0", "test"], 'no split "test"'),
        (["a.csv"], ["list", f"{DATASET}/b.csv"], "its data files are a.csv"),
        (["a.csv"], ["list", f"{DATASET}/*.json"], "no file matches"),
        (["a.csv"], ["list", f"{DATASET}@v9"], 'no revision "v9"'),
        (["a.csv"], ["list", "hf://datasets/acme/typo"], "does not exist, or is private"),
        (["a.csv"], ["list", "hf://acme/rows"], "write hf://datasets/OWNER/NAME"),
    ],
)
def test_nothing_is_mixed_or_guessed(hub, files, words, expected):
    publish(hub, dict.fromkeys(files, b"x"))
    assert expected in run(hub, *words, code=1)


@pytest.mark.parametrize("revision", ["refs/convert/parquet", "refs%2Fconvert%2Fparquet", "~parquet"])
def test_revisions_with_slashes(hub, revision):
    publish(hub, {"en/train/0000.jsonl": ROWS}, revision="refs/convert/parquet")
    assert run(hub, "cat", f"{DATASET}@{revision}/en") == ROWS


def test_a_gated_dataset_needs_its_token(hub):
    publish(hub, {"rows.jsonl": ROWS}, token="hf_right", gated=True)
    assert "is gated, and no token is set" in run(hub, "cat", DATASET, code=1)
    assert run(hub, "cat", DATASET, HF_TOKEN="hf_right") == ROWS
    assert [seen.headers.get("authorization") for seen in hub.storage.requests] == [None]


def test_python_and_we_use_each_others_listings_and_files(hub, tmp_path):
    publish(hub, {"a.jsonl.gz": gzip.compress(ROWS), "b.jsonl.zst": zstandard.compress(ROWS)})
    hub.page_size = 1
    theirs = tmp_path / "theirs"
    snapshot = "import huggingface_hub as h; h.snapshot_download('acme/rows', repo_type='dataset')"
    run(hub, "-c", snapshot, program=sys.executable, HF_HOME=str(theirs))
    assert run(hub, "cat", DATASET) == ROWS * 2
    trees = [json.loads(next(home.glob("hub/*/trees/*")).read_text()) for home in (hub.home, theirs)]
    assert trees[0] == trees[1]
    assert run(hub, "cat", DATASET, HF_HOME=str(theirs), HF_HUB_OFFLINE="1") == ROWS * 2
    shutil.rmtree(next(theirs.glob("hub/*/trees")))  # As older clients leave it.
    assert run(hub, "cat", DATASET, HF_HOME=str(theirs), HF_HUB_OFFLINE="1") == ROWS * 2


def test_offline_a_missing_shard_is_an_error_and_not_a_shorter_dataset(hub):
    publish(hub, {"a.jsonl": ROWS, "b.jsonl": ROWS + ROWS})
    assert run(hub, "list", DATASET).decode() == f"{DATASET}/a.jsonl 48000\n{DATASET}/b.jsonl 96000\n"
    run(hub, "cat", f"{DATASET}/a.jsonl")
    assert "b.jsonl is not in the cache" in run(hub, "cat", DATASET, code=1, HF_HUB_OFFLINE="1")


def test_a_file_is_used_while_it_downloads_and_the_next_run_goes_on_from_there(hub):
    hold_downloads(hub, after=9000)
    assert run(hub, "head", FILE, 9000, HF_HUB_DOWNLOAD_TIMEOUT="600") == ROWS[:9000]
    assert blobs(hub) == {".incomplete": ROWS[:9000]}
    assert run(hub, "cat", FILE) == ROWS
    assert ranges(hub) == [None, "bytes=9000-"]
    assert blobs(hub) == {"": ROWS}
    assert run(hub, "cat", FILE, HF_HUB_OFFLINE="1") == ROWS


def test_a_waiting_reader_can_be_stopped(hub):
    hold_downloads(hub, after=9000)
    with started(hub, "give-up", FILE) as reader:
        assert reader.stdout.read(9000) == ROWS[:9000]
        assert b"stopped waiting for rows.jsonl" in reader.communicate()[1]
    assert blobs(hub) == {".incomplete": ROWS[:9000]}


def test_readers_in_one_process_share_a_download(hub):
    assert run(hub, "twice", FILE) == ROWS * 2
    assert ranges(hub) == [None]


@pytest.mark.parametrize("fate", ["finishes", "is killed", "loses its cache"])
def test_a_second_process_follows_the_first_ones_download(hub, fate):
    released = hold_downloads(hub, after=9000)
    with started(hub, "cat", FILE) as first:
        first.stdout.read(9000)
        with started(hub, "cat", FILE) as second:
            start = second.stdout.read(9000)
            if fate == "loses its cache":
                shutil.rmtree(hub.home)
            first.kill() if fate == "is killed" else released.set()
            assert start + second.stdout.read() == ROWS
            assert second.wait() == 0
    assert ranges(hub) == ([None, "bytes=9000-"] if fate == "is killed" else [None])
    assert blobs(hub) == {"": ROWS}


@pytest.mark.parametrize("honours_range", [True, False])
def test_a_reader_sees_each_byte_once_across_breaks(hub, honours_range):
    def tamper(seen, reply):
        if "signature" in seen.path:
            if not honours_range:
                vars(reply).update(status=200, headers={}, body=ROWS)
            reply.cut_after = 7001 * len(hub.storage.requests)

    hub.tamper = tamper
    assert run(hub, "cat", FILE) == ROWS
    assert len(hub.storage.requests) == (4 if honours_range else 7)


@pytest.mark.parametrize("is_parquet", [False, True])
def test_a_download_that_fails_for_good_is_an_error_and_keeps_its_part(hub, is_parquet):
    content = parquet(pa.table({"text": ROWS.decode().splitlines()})) if is_parquet else ROWS
    publish(hub, {"rows.jsonl": content})

    def tamper(seen, reply):
        if "signature" in seen.path:
            vars(reply).update({"status": 403} if "range" in seen.headers else {"cut_after": 900})

    hub.tamper = tamper
    assert "HTTP 403" in run(hub, "cat", FILE, code=1)
    assert blobs(hub) == {".incomplete": content[:900]}


@pytest.mark.parametrize(("rows_a_group", "honours_range"), [(500, True), (4, True), (500, False)])
def test_parquet_rows_come_before_the_download_ends(hub, rows_a_group, honours_range):
    rows = [{"text": random.Random(number).randbytes(150).hex()} for number in range(2000)]
    content = parquet(pa.Table.from_pylist(rows), row_group_size=rows_a_group)
    publish(hub, {"data/train-00000-of-00001.parquet": content})
    released = hold_downloads(hub, after=len(content) // 2)
    if not honours_range:
        hub.tamper = lambda seen, reply: (
            "signature" in seen.path and vars(reply).update(status=200, body=content)
        )
    with started(hub, "cat", DATASET) as reader:
        first = reader.stdout.readline()
        released.set()
        assert json_lines(first + reader.stdout.read()) == rows
        assert reader.wait() == 0
    assert json_lines(run(hub, "cat", DATASET, HF_HUB_OFFLINE="1")) == rows


@pytest.mark.parametrize("compression", ["none", "snappy", "zstd", "gzip"])
def test_parquet_values_keep_their_shape(hub, tmp_path, compression):
    image = b"\x89PNG\x00\xff"
    moment = datetime.datetime(2024, 5, 10, 1, 2, 3, 4000, datetime.UTC)
    turns = [[{"role": "user", "content": 'é "\n'}], []]
    columns = {  # The value, its type, and what it becomes.
        "turns": (turns, None, turns),
        "images": ([{"bytes": image}], None, [{"bytes": base64.b64encode(image).decode()}]),
        "ids": ([1, None], pa.large_list(pa.int32()), [1, None]),
        "big": (2**64 - 1, pa.uint64(), 2**64 - 1),
        "reals": ([0.1, float("nan")], pa.list_(pa.float32()), [0.1, None]),
        "flag": (True, None, True),
        "label": ("a", pa.dictionary(pa.int8(), pa.string()), "a"),
        "long": ("b", pa.large_string(), "b"),
        "map": ([(1, "x")], pa.map_(pa.int8(), pa.string()), {"1": "x"}),
        "price": (decimal.Decimal("1.25"), None, 1.25),
        "at": (moment, pa.timestamp("ms", "Asia/Tokyo"), "2024-05-10 01:02:03.004Z"),
        "took": (datetime.timedelta(milliseconds=1500), None, 1.5),
        "nothing": (None, None, None),
    }
    table = pa.table({name: pa.array([None, value], kind) for name, (value, kind, _) in columns.items()})
    path = tmp_path / "a b;$(x).bin"
    path.write_bytes(parquet(table, compression=compression))
    expected = {name: column[2] for name, column in columns.items()}
    assert json_lines(run(hub, "cat", path)) == [dict.fromkeys(columns), expected]


def test_parquet_errors_name_the_file_and_what_to_install(hub, tmp_path):
    content = parquet(pa.table({"a": [1]}))
    (tmp_path / "whole.parquet").write_bytes(content)
    (tmp_path / "cut.parquet").write_bytes(content[:-20])
    assert "cut.parquet: error: cannot read this Parquet file" in run(hub, "cat", "cut.parquet", code=1)
    alone = shutil.copy(driver("bytes_driver"), tmp_path)
    message = run(hub, "cat", "whole.parquet", program=alone, code=1, PATH=str(tmp_path))
    assert "./dev build inferometer-parquet" in message
    folder = str(driver("inferometer-parquet").parent)
    assert run(hub, "cat", "whole.parquet", program=alone, PATH=folder) == b'{"a":1}\n'
