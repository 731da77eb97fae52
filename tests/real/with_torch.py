"""with_torch.py CHECK MODEL_FOLDER: see test_engine_adapters.py."""

import json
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


def generate(folder):
    from inferometer.enforcer.transformers import ConstraintProcessor
    from transformers import AutoModelForCausalLM, AutoTokenizer

    torch.manual_seed(0)
    tokenizer = AutoTokenizer.from_pretrained(folder, padding_side="left")
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    processor = ConstraintProcessor(tokenizer, Constraint.json_schema(SCHEMA, max_whitespace=1))

    def replies(prompts, processor=processor, **options):
        inputs = tokenizer(prompts, return_tensors="pt", padding=True)
        output = model.generate(**inputs, max_new_tokens=60, logits_processor=[processor], **options)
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


{"generate": generate, "speculate": speculate}[sys.argv[1]](sys.argv[2])
print("passed")
