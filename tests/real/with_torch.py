"""with_torch.py CHECK MODEL_FOLDER: see test_engine_adapters.py."""

import json
import re
import sys

import torch
from inferometer.enforcer import Constraint, Matcher, TokenIndex
from jsonschema import validate

SCHEMA = {
    "type": "object",
    "properties": {"city": {"type": "string", "maxLength": 12}, "big": {"type": "boolean"}},
    "required": ["city", "big"],
    "additionalProperties": False,
}


def refusal(kind, call, *arguments, **options):
    try:
        call(*arguments, **options)
    except kind as error:
        return str(error)
    raise AssertionError("it was not refused")


def generate(folder):
    from inferometer.enforcer.transformers import ConstraintProcessor
    from transformers import AutoModelForCausalLM, AutoTokenizer

    torch.manual_seed(0)
    tokenizer = AutoTokenizer.from_pretrained(folder, padding_side="left")
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    processor = ConstraintProcessor(tokenizer, Constraint.json_schema(SCHEMA, max_whitespace=1))

    def replies(prompts, processor=processor, **options):
        inputs = tokenizer(prompts, return_tensors="pt", padding=True)
        output = model.generate(**inputs, logits_processor=[processor], **{"max_new_tokens": 60} | options)
        return tokenizer.batch_decode(output[:, inputs.input_ids.shape[1] :], skip_special_tokens=True)

    def fitting(count, prompts, **options):
        texts = replies(prompts, **options)
        print(options, texts)
        assert len(texts) == count
        for text in texts:
            validate(json.loads(text), SCHEMA)
        return texts

    short, long = "The capital of France, as JSON:", "Here is a JSON object about the capital of Japan:"
    [alone] = fitting(1, [short])
    assert fitting(2, [short, long])[0] == alone
    fitting(1, [short + alone + tokenizer.eos_token + long])
    assert len(set(fitting(4, [short, long], do_sample=True, top_k=5, num_return_sequences=2))) > 1
    fitting(4, [short, long], num_beams=2, num_return_sequences=2)
    assert fitting(1, [short], prompt_lookup_num_tokens=3) == [alone]

    digits = ConstraintProcessor(TokenIndex.from_tokenizer(tokenizer), Constraint.regex(r"\d{3}"))
    for options in {}, {"num_beams": 2}, {"prompt_lookup_num_tokens": 2}, {"assistant_model": model}:
        for prompt in "Code 1", "Code 12":
            assert re.fullmatch(r"\d{3}", *replies([prompt], digits, **options)), options
    for prompts in ["Code 1", "Code 2"], ["Code 12", "Code 2:"]:
        assert all(re.fullmatch(r"\d{3}", reply) for reply in replies(prompts, digits))
    assert re.fullmatch(r"\d{3}", *replies([short], digits, eos_token_id=0, max_new_tokens=7))

    # The model has no token for this byte.
    assert "cannot spell" in refusal(ValueError, ConstraintProcessor, tokenizer, Constraint.regex("a\x04b"))
    trap = ConstraintProcessor(tokenizer, Constraint.regex("1\x04|2"))
    into_it = {"sequence_bias": [[tokenizer.encode("1"), 100.0]]}
    for sampled in False, True:
        assert "no token" in refusal(ValueError, replies, [short], trap, do_sample=sampled, **into_it)

    own_loop = ConstraintProcessor(TokenIndex([b"a", b"b", b""], [2]), Constraint.regex("ab"))
    scores = torch.zeros(1, 3)
    for row, token in ([1], 0), ([1, 0], 1), ([1, 0, 1, 2, 0], 2), ([1, 1], 2):
        assert own_loop(torch.tensor([row]), scores).isfinite().nonzero().tolist() == [[0, token]]
    assert "new ConstraintProcessor" in refusal(ValueError, own_loop, torch.tensor([[0, 0]]), scores)

    model.resize_token_embeddings(len(tokenizer) + 70, mean_resizing=False)
    choice = ConstraintProcessor(tokenizer, Constraint.choice(["yes", "no"]))
    assert set(replies([short], choice, num_beams=4, num_return_sequences=4)) <= {"yes", "no"}
    [first] = replies([short], choice)
    assert replies([f"{short}{first}{tokenizer.eos_token}"], choice)[0] in ("yes", "no")
    embedded = model.get_input_embeddings()(tokenizer(short, return_tensors="pt").input_ids)
    for _ in range(2):
        [output] = model.generate(inputs_embeds=embedded, max_new_tokens=9, logits_processor=[choice])
        assert tokenizer.decode(output, skip_special_tokens=True) == first
    assert replies([short], choice, do_sample=True, min_new_tokens=10)[0] in ("yes", "no")


def speculate(_folder):
    """The calls that vLLM makes with draft tokens, which the paced worker does not propose."""
    from inferometer.enforcer.vllm import Grammar

    a, b, stop = 0, 1, 31
    start = Matcher(TokenIndex([b"a", b"b"], []), Constraint.regex("ab"))
    grammar, masks = Grammar(start, {stop}), torch.zeros((2, 1), dtype=torch.int32)

    def mask():
        grammar.fill_bitmask(masks, 1)
        return masks[1].item() % 2**32

    assert grammar.validate_tokens([a, stop]) == grammar.validate_tokens([a, -1]) == [a]
    assert grammar.validate_tokens([a, b, stop, a]) == [a, b, stop]
    assert not grammar.accept_tokens("", [a, a])
    assert mask() == 1 << a
    assert grammar.accept_tokens("", [a, b])
    assert mask() == 1 << stop
    assert grammar.accept_tokens("", [stop])
    assert grammar.is_terminated()
    grammar.rollback(2)
    assert not grammar.is_terminated()
    assert mask() == 1 << b

    start.fill_mask(masks[0])
    assert masks.tolist() == [[1 << a], [1 << b]]
    Matcher.fill_masks([start, start], masks)
    assert masks.tolist() == [[1 << a], [1 << a]]
    assert "int32, not torch.bfloat16" in refusal(TypeError, start.fill_mask, masks[0].bfloat16())

    for pattern, stops, instead in ("ab", {b}, 1 << b), ("ac", {stop}, 1 << stop), ("a", set(), 2**32 - 1):
        grammar = Grammar(Matcher(TokenIndex([b"a", b"b"], []), Constraint.regex(pattern)), stops)
        assert grammar.accept_tokens("", [a])
        assert mask() == instead
        assert not grammar.accept_tokens("", [b])
        grammar.rollback(1)  # A draft that leads to a dead end does not fail its request.
        assert grammar.accept_tokens("", [a])


def settings(folder):
    """The server's own, which would each need another server."""
    from inferometer.enforcer.vllm import COMPACT, _prepare
    from vllm.config import StructuredOutputsConfig
    from vllm.sampling_params import SamplingParams, StructuredOutputsParams

    schema = {"patternProperties": {"^a": {}}}
    request = SamplingParams(structured_outputs=StructuredOutputsParams(json=schema))
    server = StructuredOutputsConfig(
        backend="guidance", disable_any_whitespace=True, disable_additional_properties=True
    )
    assert _prepare(request, server, TokenIndex.from_file(folder)) == COMPACT
    assert json.loads(request.structured_outputs.json) == schema | {"additionalProperties": False}


{"generate": generate, "speculate": speculate, "settings": settings}[sys.argv[1]](sys.argv[2])
print("passed")
