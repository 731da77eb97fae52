"""A page of metrics in Prometheus's protobuf format, the only one that has native histograms."""

import math
import struct
from collections import Counter

CONTENT_TYPE = "application/vnd.google.protobuf; proto=io.prometheus.client.MetricFamily; encoding=delimited"
GAUGE, HISTOGRAM = 1, 4
SCHEMA = 3  # Eight buckets to each power of two.


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _whole(field, number):
    return _varint(field << 3) + _varint(number)


def _signed(field, number):
    return _whole(field, 2 * abs(number) - (number < 0))


def _double(field, number):
    return _varint(field << 3 | 1) + struct.pack("<d", number)


def _nested(field, content):
    return _varint(field << 3 | 2) + _varint(len(content)) + content


def _family(name, kind, model, value):
    label = _nested(1, _nested(1, b"model_name") + _nested(2, model.encode()))
    family = _nested(1, name.encode()) + _whole(3, kind) + _nested(4, label + value)
    return _varint(len(family)) + family


def gauge(name, model, value):
    return _family(name, GAUGE, model, _nested(2, _double(1, value)))


def histogram(name, model, observations):
    fields = (
        _whole(1, len(observations)) + _double(2, sum(observations)) + _signed(5, SCHEMA) + _double(6, 1e-9)
    )
    spans, deltas, after, previous = b"", b"", 0, 0
    for index, count in sorted(Counter(math.ceil(math.log2(x) * 2**SCHEMA) for x in observations).items()):
        spans += _nested(12, _signed(1, index - after) + _whole(2, 1))
        deltas += _signed(13, count - previous)
        after, previous = index + 1, count
    return _family(name, HISTOGRAM, model, _nested(7, fields + spans + deltas))
