"""Schemas of the kinds that applications send, each with documents that fit it.

They use only what all four engines take. Keys come in the schema's order, which some engines demand.
"""

import json
from collections.abc import Callable
from random import Random
from typing import Any

Schema = dict[str, Any]
TEXT: Schema = {"type": "string"}
INTEGER: Schema = {"type": "integer"}
NUMBER: Schema = {"type": "number"}
BOOLEAN: Schema = {"type": "boolean"}
PROSE = (
    "the quarterly shipment reached Rotterdam two days late, because a storm closed the harbour and nobody "
    "told our warehouse; customers in Zürich asked for refunds of 15% or a replacement by Friday"
)


def record(optional: int = 0, **fields: Schema) -> Schema:
    required = list(fields)[: len(fields) - optional]
    return {"type": "object", "properties": fields, "required": required, "additionalProperties": False}


def list_of(item: Schema) -> Schema:
    return {"type": "array", "items": item}


def one_of(*names: str) -> Schema:
    return {"type": "string", "enum": list(names)}


def up_to(length: int) -> Schema:
    return {"type": "string", "maxLength": length}


PATTERNS: dict[str, Callable[[Random], str]] = {
    "^[A-Z]{3}-[0-9]{4}$": lambda random: f"{random.choice(['ABX', 'KLM'])}-{random.randrange(10_000):04}",
    "^[a-z0-9_]+$": lambda random: f"{random.choice(['night_owl', 'harbourmaster'])}{random.randrange(99)}",
}
CODE, HANDLE = ({"type": "string", "pattern": pattern} for pattern in PATTERNS)
NODE = record(label=TEXT, weight=NUMBER, children=list_of({"$ref": "#/$defs/node"}))

SCHEMAS: dict[str, Schema] = {
    "five strings": record(first_name=TEXT, last_name=TEXT, city=TEXT, profession=TEXT, motto=TEXT),
    "classification": record(sentiment=one_of("positive", "neutral", "negative"), confidence=NUMBER),
    "tool call": record(2, query=TEXT, limit=INTEGER, order=one_of("newest", "relevance"), exact=BOOLEAN),
    "reasoning": record(steps=list_of(record(explanation=TEXT, result=TEXT)), final_answer=TEXT),
    "invoice": record(
        customer=record(1, name=TEXT, address=record(street=TEXT, city=TEXT), phone=TEXT),
        lines=list_of(record(sku=CODE, description=TEXT, quantity=INTEGER, unit_price=NUMBER)),
        paid=BOOLEAN,
    ),
    "bounded strings": record(handle=HANDLE, title=up_to(40), summary=up_to(200), tags=list_of(up_to(16))),
    "union": record(
        actions=list_of(
            {
                "anyOf": [
                    record(kind=one_of("click"), x=INTEGER, y=INTEGER),
                    record(kind=one_of("type"), text=TEXT),
                ]
            }
        )
    ),
    "tree": record(root={"$ref": "#/$defs/node"}) | {"$defs": {"node": NODE}},
    "wide": record(20, **{f"field_{n}": [TEXT, INTEGER, BOOLEAN][n % 3] for n in range(30)}),
    "map": {"type": "object", "additionalProperties": list_of(INTEGER)},
}


def phrase(random: Random, most_words: int) -> str:
    words = PROSE.split()
    start = random.randrange(len(words) - most_words)
    return " ".join(words[start : start + random.randint(1, most_words)])


def value_of(schema: Schema, random: Random, depth: int = 0) -> Any:
    def inner(part: Schema) -> Any:
        return value_of(part, random, depth + 1)

    if "$ref" in schema or "anyOf" in schema:
        return inner(random.choice(schema.get("anyOf", [NODE])))
    if "enum" in schema:
        return random.choice(schema["enum"])
    if "pattern" in schema:
        return PATTERNS[schema["pattern"]](random)
    if "properties" in schema:
        kept = [key for key in schema["properties"] if key in schema["required"] or random.random() < 0.5]
        return {key: inner(schema["properties"][key]) for key in kept}
    if schema["type"] == "object":
        return {phrase(random, 2): inner(schema["additionalProperties"]) for _ in range(4)}
    if schema["type"] == "array":
        return [inner(schema["items"]) for _ in range(random.randint(1, 3) if depth < 7 else 0)]
    scalars = {
        "string": phrase(random, 12)[: schema.get("maxLength")].strip(),
        "integer": random.randrange(2000),
        "number": random.randrange(10_000) / 100,
        "boolean": random.random() < 0.5,
    }
    return scalars[schema["type"]]


def documents(name: str, count: int) -> list[str]:
    random = Random(name)
    return [json.dumps(value_of(SCHEMAS[name], random), ensure_ascii=False) for _ in range(count)]
