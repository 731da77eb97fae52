"""Generated media as `inferometer plan` shows them, read by Pillow, ffmpeg and `wave`."""

import base64
import io
import json
import subprocess
import wave
import zlib
from collections import Counter

import pytest
from PIL import Image, ImageStat
from support.generated import bodies, run_plan, shared, synthetic
from support.mock_server import mock_server
from support.program import ROOT, inferometer
from support.runs import as_flags, run

SMALL = {"width": 65, "height": 49}


def contents(media, count=1, **options):
    planned = bodies(synthetic(40, multimodal=media), count, "chat", **options)
    return [body["messages"][0]["content"] for body in planned]


def files(parts):
    def payload(part):
        value = part[part["type"]]
        return base64.b64decode(value.get("data") or value["url"].split(",")[1], validate=True)

    return [payload(part) for part in parts if part["type"] != "text"]


def first_files(media, count, **options):
    return [files(parts)[0] for parts in contents(media, count, **options)]


@pytest.mark.parametrize("content", ["plain", "noise"])
@pytest.mark.parametrize("kind", ["png", "jpeg", "webp"])
def test_images_decode_and_follow_the_seed(kind, content):
    media = {"content": content, "image": {"count": 1, "representation": kind, "resolutions": SMALL}}
    assert f"data:image/{kind};base64," in json.dumps(contents(media))
    made = first_files(media, 5)
    assert made == first_files(media, 5)
    assert len({*made, *first_files(media, 5, seed=2)}) == 10
    for file in made:
        image = Image.open(io.BytesIO(file))
        assert (image.format, image.size, image.mode) == (kind.upper(), (65, 49), "RGB")
        spread = max(ImageStat.Stat(image).stddev)
        assert spread > 40 if content == "noise" else spread < 3
        assert content == "plain" or len(zlib.compress(file)) > 0.8 * len(file)


@pytest.mark.parametrize("content", ["plain", "noise"])
def test_sound_is_a_wav_file(content):
    sounds = first_files({"content": content, "audio": {"count": 1, "durations": 0.25}}, 3)
    assert len(set(sounds)) == (3 if content == "noise" else 1)
    with wave.open(io.BytesIO(sounds[0])) as sound:
        assert sound.getparams()[:4] == (1, 2, 16000, 4000)
        samples = sound.readframes(4000)
    assert len(zlib.compress(samples)) > 8000 if content == "noise" else samples == bytes(8000)


@pytest.mark.parametrize(("content", "count", "distinct"), [("plain", 40, 4), ("noise", 3, 3)])
def test_mp4_is_h264_with_even_sides(content, count, distinct, tmp_path):
    media = {"content": content, "video": {"count": 1, "profiles": {"resolution": SMALL, "frames": 5}}}
    videos = first_files(media, count)
    assert len(set(videos)) == distinct
    assert first_files(media, 1) == videos[:1]
    (tmp_path / "v.mp4").write_bytes(videos[0])
    probe = subprocess.check_output(["ffprobe", "-v", "error", "-show_streams", "-of", "json", "v.mp4"])
    (stream,) = json.loads(probe)["streams"]
    keys = ["codec_name", "pix_fmt", "width", "height", "nb_frames", "r_frame_rate"]
    assert [stream[key] for key in keys] == ["h264", "yuv420p", 64, 48, "5", "10/1"]
    raw = subprocess.check_output(["ffmpeg", "-v", "error", "-i", "v.mp4", "-f", "rawvideo", "-"])
    size = 64 * 48 * 3 // 2
    assert len({raw[at : at + size] for at in range(0, len(raw), size)}) == 5
    assert (len(zlib.compress(raw)) > 0.9 * len(raw)) == (content == "noise")


@pytest.mark.parametrize("content", ["plain", "noise"])
def test_a_missing_ffmpeg_stops_the_run_before_it_starts(content, tmp_path):
    data = synthetic(40, multimodal={"content": content, "video": {"count": 1}})
    flags = as_flags({"server.type": "sim", "api.type": "chat", "data": data})
    result = inferometer(*flags, "--rate", 1, "--out", "out", env={"PATH": str(tmp_path)}, code=1)
    assert "mp4 video needs the ffmpeg program, which is not on the PATH" in result.stderr
    assert not list(tmp_path.glob("out/records*"))


@pytest.mark.parametrize("kind", ["png", "jpeg"])
def test_frames_are_images_in_a_row(kind):
    video = {"count": 1, "representation": f"{kind}_frames", "profiles": {"resolution": SMALL, "frames": 3}}
    (parts,) = contents({"video": {**video, "insertion_point": 0.5}})
    assert [part["type"] for part in parts] == ["text", *["image_url"] * 3, "text"]
    assert [Image.open(io.BytesIO(file)).format for file in set(files(parts))] == [kind.upper()] * 3
    assert len(parts[0]["text"]) == len(parts[0]["text"] + parts[-1]["text"]) // 2


def test_counts_sizes_and_positions_are_drawn():
    sides = [{"resolution": {"width": n, "height": 1}, "weight": w} for n, w in [(1, 3), (2, 0), (3, 1)]]
    point = {"type": "uniform", "min": 0.25, "max": 0.5}
    image = {"count": {"type": "uniform", "min": 1, "max": 3}, "resolutions": sides, "insertion_point": point}
    requests = contents({"image": image}, 300)
    assert {len(files(parts)) for parts in requests} == {1, 2, 3}
    widths = Counter(Image.open(io.BytesIO(file)).width for parts in requests for file in files(parts))
    assert set(widths) == {1, 3}
    assert widths[1] / widths.total() == pytest.approx(0.75, abs=0.06)
    whole = ["".join(part.get("text", "") for part in parts) for parts in requests]
    assert whole == contents(None, 300)
    shares = [len(parts[0]["text"]) / len(text) for parts, text in zip(requests, whole, strict=True)]
    assert 0.23 < min(shares) < 0.26 < 0.46 < max(shares) <= 0.5


def test_prefix_media_are_the_same_across_a_group():
    def images(point):
        return {"content": "noise", "image": {"count": 1, "resolutions": SMALL, "insertion_point": point}}

    data = {**shared(multimodal=images(0)), "multimodal": images(1)}
    chats = [body["messages"] for body in bodies(data, 24, "chat")]
    assert {(len(messages), messages[0]["role"]) for messages in chats} == {(1, "user")}
    requests = [messages[0]["content"] for messages in chats]
    assert {tuple(part["type"] for part in parts) for parts in requests} == {
        ("image_url", "text", "image_url")
    }
    assert list(Counter((files(p)[0], p[1]["text"][:100]) for p in requests).values()) == [8, 8, 8]
    assert len({files(parts)[0] for parts in requests}) == 3
    assert len({files(parts)[1] for parts in requests}) == 24


@pytest.mark.parametrize(
    ("api", "media", "message"),
    [
        ("completion", {"image": {"count": 1}}, "data.multimodal needs the chat API"),
        ("chat", {"image": {"count": 10**6}}, "limit of 10,000 items"),
        ("chat", {"image": {"count": 1, "resolutions": {"width": 9000, "height": 1}}}, "from 1 to 8,192"),
        ("chat", {"image": {"count": 1, "insertion_point": {"max": 2}}}, "max must be from 0"),
        ("chat", {"content": "noise", "image": {"count": 200, "resolutions": "4k"}}, "5.0 GB in one request"),
        (
            "chat",
            {"video": {"count": 1, "profiles": {"resolution": "4k", "frames": 100}}},
            "2.5 GB of pixels",
        ),
    ],
)
def test_what_cannot_be_made_is_refused(api, media, message):
    assert message in run_plan(synthetic(40, multimodal=media), api=api, code=None).stderr


@pytest.mark.parametrize(("representation", "videos"), [("jpeg_frames", 0), ("mp4", 1)])
def test_the_example_reaches_a_server(representation, videos):
    settings = {
        "server.type": "vllm",
        "load.cache": "keep",
        "data.multimodal.video.representation": representation,
        "load.stages": [{"rate": 20, "num_requests": 3}],
    }
    with mock_server() as server:
        result = run("-c", ROOT / "examples/media.yaml", "--url", server.url, settings=settings)
    assert result.summary["successes"]["count"] == 3
    for request in server.requests:
        kinds = [part["type"] for part in request.body["messages"][0]["content"]]
        assert (kinds[0], kinds[-1], kinds.count("video_url")) == ("image_url", "input_audio", videos)
