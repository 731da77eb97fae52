"""Our ROUGE against Python's rouge-score, through a server that echoes."""

import random
import re
from statistics import mean

import pytest
from rouge_score.rouge_scorer import RougeScorer
from support.accuracy import replies, scores, write_rows
from support.program import ROOT
from support.runs import run
from support.sim import simulator

MEASURES = ["rouge1", "rouge2", "rougeL", "rougeLsum"]
REFERENCE = RougeScorer(MEASURES, use_stemmer=True)
ENDINGS = """
s es ies sses ss ed ied eed ing y ly e ll at bl iz ational tional enci ancy izer bly ably ally ently ely
ously ization ation ator alism iveness fulness ousness ality ivity bility fully logy icate ative alize
icity ical ful ness al ance ence er ic able ible ant ement ment ent sion tion ion ou ism ate ity ous ive
ize
""".split()  # noqa: SIM905
ODD = [
    "skies",
    "dying",
    "news",
    "innings",
    "proceed",
    "İstanbul",
    "\u212aing",
    "naïve",
    "x2",
    "3.14",
    "don't",
    "中文",
]


def echoed(url, datasets):
    """Scores each list of (reply, truth) pairs as a dataset."""
    paths = [
        write_rows(f"d{i}.jsonl", ({"prompt": reply, "ground_truth": truth} for reply, truth in pairs))
        for i, pairs in enumerate(datasets)
    ]
    settings = {"accuracy.datasets": [{"path": path, "scorer": "rouge"} for path in paths]}
    return run("--url", url, "--api.type", "chat", settings=settings).folder


@pytest.fixture(scope="module")
def url():
    with simulator("--mode", "echo", "--max-model-len", 100_000) as sim:
        yield sim.url


def generated_pair(rng, words):
    few = rng.sample(words, rng.randint(2, 25)) + rng.sample(ODD, 2)

    def word():
        text = rng.choice(few) + rng.choice(["", "", "", "s", "ed", "ing"])
        return rng.choice([text, text, text.upper()]) + rng.choice([" "] * 8 + [". ", ",", "-", "\n", "\n\n"])

    return tuple("".join(word() for _ in range(rng.randint(1, 60))) for _ in range(2))


def test_every_measure_equals_rouge_scores(url):
    rng = random.Random(1)
    words = sorted(set(re.findall("[a-z]+", (ROOT / "data/corpus.txt").read_text())))
    datasets = [[generated_pair(rng, words) for _ in range(40)] for _ in range(5)]
    datasets[0] += [("...", "a b"), ("a", "!"), ("a", "a")]
    ours = scores(echoed(url, datasets))
    for i, pairs in enumerate(datasets):
        theirs = [REFERENCE.score(truth, reply) for reply, truth in pairs]
        expected = {name: 100 * mean(score[name].fmeasure for score in theirs) for name in MEASURES}
        assert ours[f"d{i}"]["rouge"] == pytest.approx(expected, abs=1e-6)
        assert ours[f"d{i}"]["score"] == ours[f"d{i}"]["rouge"]["rouge1"]
        assert 5 < expected["rougeL"] < expected["rouge1"] < 95


def test_words_share_a_stem_exactly_when_they_do_for_rouge_score(url):
    rng = random.Random(2)

    def family(root):
        return " ".join(root + "".join(rng.choices(ENDINGS, k=rng.choice([0, 1, 1, 2]))) for _ in range(25))

    roots = ("".join(rng.choices("aeiouyybcllstwxz", k=rng.randint(1, 6))) for _ in range(600))
    pairs = [(family(root), family(root)) for root in roots]
    single = RougeScorer(["rouge1"], use_stemmer=True)
    theirs = [100 * single.score(truth, reply)["rouge1"].fmeasure for reply, truth in pairs]
    assert [line["score"] for line in replies(echoed(url, [pairs]))] == pytest.approx(theirs, abs=1e-6)


def test_a_very_long_word_is_stemmed_like_any_other(url):
    root = "ty" * 50_000
    (line,) = replies(echoed(url, [[(f"{root}alizations", f"{root}alized")]]))
    assert line["score"] == 100
