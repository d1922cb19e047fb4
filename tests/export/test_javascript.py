"""An exported module decides as Python does."""

import datetime
import gzip
import json
import sys
import unicodedata

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import deciban
from deciban import Classifier
from deciban.errors import InputError
from tests.export.node import check_alike, check_in_node, decide_in_node
from tests.export.rows import make_rows
from tests.support import ROOT, library, table_set, text_set
from tests.web.screen import launch

pytestmark = pytest.mark.filterwarnings("ignore::deciban.DataWarning")

ODD = "aAbé\u0301ßẞΣςİıi̇ǅﬁ㍿中文のカｶﾞไทย้أَبـ👍🏽🇩🇪❤️\u200d\u00ad\U000e0041ꭰᎠ각ᄀ ᅡ.?! \n\t0９½\U0001e030\U0001fae8\ud800"
TEXTS = st.text(st.characters() | st.sampled_from(ODD), max_size=30) | st.text(
    st.sampled_from(ODD), max_size=30
)


@pytest.fixture(scope="module")
def tickets():
    texts, labels = deciban.read(ROOT / "examples" / "tickets.csv", label="label")
    return list(texts["text"].to_pylist()), list(labels)


def vary(texts):
    """Texts that are short, long, misspelt, accented, signed and foreign."""
    footer = "\n\nThis message is confidential. If received in error, notify the sender."
    return [
        *(text[3:].upper() for text in texts[:20]),
        *(text + footer for text in texts[20:30]),
        *(" ".join(texts[at : 2 * at]) for at in (5, 7, 8, 9, 10, 12, 40)),
        *[
            "",
            " ",
            "?!",
            "refund",
            "refnud",
            "réfund chârged cärd",
            "qqqq zzzz",
            "退款",
            "x" * 2000,
            "a" + "\u0301" * 50,
        ],
    ]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"ngrams": 1},
        {"ngrams": 4, "alpha": 3, "priors": "uniform"},
        {"likelihood": "multinomial"},
        {"plain": True},
        {"plain": True, "alpha": 0},
        {"plain": True, "likelihood": "bernoulli", "alpha": 0},
        *(
            {"plain": True, "likelihood": name, "ngrams": 2}
            for name in ("bernoulli", "binarized", "complement")
        ),
        {"plain": True, "likelihood": "complement_normalised"},
    ],
    ids=str,
)
def test_texts(tickets, options, tmp_path):
    texts, labels = tickets
    check_in_node(
        Classifier(**options).fit(texts[::2], labels[::2]), [*texts[1:60:2], *vary(texts)], tmp_path
    )


def test_weighted_merged_pruned_and_tiny_models(tickets, tmp_path):
    texts, labels = tickets
    halves = [Classifier().fit(texts[at::2], labels[at::2]) for at in (0, 1)]
    weighted = Classifier().fit(texts, labels, sample_weight=np.linspace(0.1, 7, len(texts)))
    tiny = Classifier().fit(["win cash", "lunch at noon"], [True, False])
    for classifier in (halves[0].merged(halves[1]), halves[0].pruned(3), weighted, tiny):
        check_in_node(classifier, [*vary(texts), "cash"], tmp_path)


def test_lists_of_tokens(tickets, tmp_path):
    tokens = [text.split() for text in tickets[0]]
    classifier = Classifier().fit(tokens[::2], tickets[1][::2])
    check_in_node(classifier, [*tokens[1:60:2], [], ["réfund", "!"]], tmp_path)


@pytest.mark.parametrize("plain", [False, True])
@settings(max_examples=3, phases=["generate"])
@given(st.lists(TEXTS, min_size=100, max_size=100))
def test_any_unicode(tmp_path_factory, plain, texts):
    """The rows that are scored are those that were learnt, so that a token that is split otherwise would show."""
    folder, labels = tmp_path_factory.mktemp("unicode"), [at % 3 for at in range(len(texts) + 3)]
    texts = [*texts, "a", "b", "c"]
    rows = [{"text": text, "value": text, "other": text[:3]} for text in texts]
    classifier = Classifier(plain=plain, likelihood={"value": "categorical"}).fit(rows, labels)
    changed = [
        {name: unicodedata.normalize("NFD", cell).upper() for name, cell in row.items()} for row in rows
    ]
    check_in_node(classifier, rows + changed, folder)


def test_every_character_is_read_alike(tmp_path):
    codes = [
        code for code in range(sys.maxunicode) if code < 0x3400 or 0xA000 <= code < 0xAC80 or code % 997 == 0
    ]
    codes += [
        *range(0xF900, 0x12000),
        *range(0x16A00, 0x17000),
        *range(0x1D000, 0x1FC00),
        *range(0xE0000, 0xE0200),
    ]
    texts = [" ".join(f"x{chr(code)}y" for code in codes[at : at + 40]) for at in range(0, len(codes), 40)]
    # Two texts that differ little, so that the probability is near a half and every token moves it.
    classifier = Classifier(plain=True, alpha=30).fit([*texts, "x y", "z"], [*"a" * len(texts), "b", "b"])
    classifier.export(tmp_path / "model.mjs")
    found = [each["probabilities"]["b"] for each in decide_in_node(tmp_path / "model.mjs", texts)]
    np.testing.assert_allclose(np.log(found), classifier.predict_log_proba(texts)[:, 1], atol=1e-9)


def make_strangers(rows):
    """Rows with gaps, with columns left out, and with values that training did not have."""
    changes = [
        {"age": 29000},
        {"age": "NA"},
        {"balance": -1e200},
        {"balance": 0},
        {"visits": 40},
        {"town": "Zurich"},
    ]
    changes += [
        {"town": " Zu\u0308rich "},
        {"town": "a b c d e f g h i Zürich"},
        {"owns": "TRUE"},
        {"joined": None},
    ]
    partial = [
        {name: cell for at, (name, cell) in enumerate(row.items()) if n >> at & 1}
        for n, row in enumerate(rows)
    ]
    return [*(row | change for row, change in zip(rows, changes, strict=False)), *partial[:64]]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"plain": True},
        {"plain": True, "alpha": 0, "likelihood": {"visits": "poisson", "age": "histogram"}},
        {"likelihood": {"visits": "poisson", "age": "gaussian"}, "priors": {"class 0": 0.0}},
    ],
    ids=str,
)
def test_tables(options, tmp_path):
    classifier, rows = Classifier(**options).fit(*make_rows(2000, classes=3)), make_rows(100, 1)[0]
    check_in_node(classifier, rows + make_strangers(rows), tmp_path)


def test_combinations_count(tmp_path):
    draw = np.random.default_rng(0)
    numbers = draw.normal(size=(3000, 5)).round(2)
    numbers[:, 2:] = numbers[:, 2:] > 0
    labels = (numbers[:, 0] * numbers[:, 1] > 0.3) ^ (numbers[:, 2:].sum(axis=1) % 2 == 1) & (
        numbers[:, 0] > 0
    )
    rows = [dict(zip("abcde", row, strict=True)) for row in numbers.tolist()]
    classifier = Classifier().fit(rows[:2700], labels[:2700])
    check_in_node(classifier, rows[2700:] + [row | {"a": None} for row in rows[:20]], tmp_path)
    classifier.export(tmp_path / "model.json", "json")
    forms = {term["form"] for term in json.loads((tmp_path / "model.json").read_text())["terms"]}
    assert forms == {"ranks", "pairs", "conjunctions", "bells"}


def test_numbers_that_are_binned_exact_or_sampled(tmp_path):
    draw = np.random.default_rng(0)
    zips, bulk = draw.integers(1000, 1400, 12_000), 1e6 + draw.normal(size=12_000)
    bulk[::2] = draw.normal(size=6000) * 10.0 ** draw.integers(-30, 30, 6000)
    rows = [{"zip": int(code), "size": float(size)} for code, size in zip(zips, bulk, strict=True)]
    labels = ((zips % 3 == 0) | (bulk > 1e6)) ^ (draw.random(12_000) < 0.1)
    check_in_node(Classifier(interactions=False).fit(rows[300:], labels[300:]), rows[:400], tmp_path)


@pytest.mark.parametrize("plain", [False, True])
def test_mixed_columns_and_codes(plain, tmp_path):
    cells = [
        "12",
        "7.5",
        9,
        "A12",
        "007",
        "NA",
        "",
        None,
        "2024-03-31",
        "closed",
        "HARBOUR BAKERY 0140",
        "Shop12",
    ]
    rows = [
        {"mixed": cells[at % 12], "shop": f"{['north', 'south'][at % 2]} shop {at % 9}"} for at in range(240)
    ]
    classifier = Classifier(plain=plain).fit(rows, [at % 12 // 4 if at % 7 else at % 2 for at in range(240)])
    new = ["$13", "B7", "2025-01-06T10:00Z", "harbour 12", "n/a", True, datetime.datetime(2020, 2, 3)]
    check_in_node(
        classifier, rows[:24] + [{"mixed": cell, "shop": "north pier 77"} for cell in new], tmp_path
    )


def test_cells_are_read_as_in_training(tmp_path):
    rows = [
        {
            "Sum Paid": f"{1000 + 37 * at:,}.50",
            "share": f"{at}%",
            "on": f"{1 + at % 28}/{1 + at % 12}/2024",
            "a.b": at,
        }
        for at in range(100)
    ]
    classifier = Classifier(plain=True).fit(rows, [at > 50 or at % 7 == 0 for at in range(100)])
    asked = [
        {"sum_paid": cell} for cell in ("$2,345", "(12)", "1 234.5", "2.500", "1e3", "３０００", 4000, "-")
    ]
    dates = (
        "3/4/24",
        "2024-04-03 23:30-02:00",
        "31.12.2024",
        "4/13/2024 1:05 PM",
        "20240229",
        "2024-02-29T10:00:60",
    )
    check_in_node(classifier, asked, tmp_path)
    check_in_node(classifier, [{"on": cell} for cell in dates], tmp_path)
    check_in_node(classifier, [{"share": "45%"}, {"share": 0.7}, {"a": {"b": 70}}], tmp_path)
    bad = [{"Sum Paid": "1O0"}, {"on": "30/02/2024"}, {"share": 45}, {"a.b": [1]}, "a text", None]
    reasons = [
        "not a number",
        "not a date",
        "percent sign",
        "not a string",
        "as an object",
        "must be a string",
    ]
    for found, reason in zip(decide_in_node(tmp_path / "model.mjs", bad), reasons, strict=True):
        assert reason in found["error"]


@pytest.mark.parametrize("method", ["platt", "isotonic"])
def test_calibration_thresholds_and_options(method, tmp_path):
    classifier = Classifier(priors={"class 1": 0.5}).fit(*make_rows(1000, classes=3))
    classifier.calibrate(*make_rows(1500, 2, 3), method=method, precision=0.8)
    rows = make_rows(100, 1)[0]
    rows += make_strangers(rows)
    check_in_node(classifier, rows, tmp_path)
    assert {each.status for each in classifier.decide(rows)} >= {"ok", "unsure", "no_evidence"}
    for threshold in (0.5, {"class 2": 0.9}):
        found = decide_in_node(tmp_path / "model.mjs", rows, threshold=threshold, top=2, minFamiliarity=0.3)
        wanted = classifier.decide(rows, threshold, top=2, min_familiarity=0.3)
        check_alike(found, wanted, rows)
        assert [each["top"][1]["label"] for each in found] == [each.top[1]["label"] for each in wanted]


def test_a_matrix_is_refused(tmp_path):
    classifier = Classifier(likelihood="multinomial").fit(np.eye(4, dtype=int), list("abab"))
    with pytest.raises(InputError, match="matrix of counts"):
        classifier.export(tmp_path / "model.mjs")


@pytest.mark.parametrize("name", ["waimai_zh", "tweets_ar", "20news_body"])
def test_public_texts(name, tmp_path):
    (texts, labels), step = text_set(name, "train"), 20 if name == "20news_body" else 4
    check_in_node(Classifier().fit(texts[::step], labels[::step]), text_set(name, "test")[0][::20], tmp_path)


@pytest.mark.parametrize("name", ["titanic", "german_credit", "phoneme"])
def test_public_tables(name, tmp_path):
    rows = table_set(name, "test")[0].to_pylist()[:200]
    check_in_node(Classifier().fit(*table_set(name, "train")), rows, tmp_path)


def test_a_pruned_banking77_is_small_and_nearly_as_good(tmp_path):
    whole, (texts, labels) = Classifier().fit(*text_set("banking77", "train")), text_set("banking77", "test")
    whole.pruned(min_count=5).export(tmp_path / "model.mjs")
    assert len(gzip.compress((tmp_path / "model.mjs").read_bytes(), 6)) <= 1_500_000
    found = [each["label"] for each in decide_in_node(tmp_path / "model.mjs", texts)]
    assert np.mean(np.equal(found, labels)) >= whole.score(texts, labels) - 0.02


def test_in_a_page_in_chromium(tickets, tmp_path):
    names = ["</script><script>window.ran = true</script>", "__proto__", "it's \\ `${1}` \u2028"]
    rows = [{"text": text, names[0]: names[at % 3], "n": at % 7} for at, text in enumerate(tickets[0])]
    classifier = Classifier().fit(rows, [names[len(label) % 3] for label in tickets[1]])
    rows = [row | {"text": text} for row, text in zip(rows, [*vary(tickets[0]), ODD[:-1]], strict=False)]
    classifier.export(tmp_path / "model.mjs")
    module = (tmp_path / "model.mjs").read_text()
    with library("playwright.sync_api").sync_playwright() as playwright:
        page = launch(playwright, "chromium").new_page()
        page.set_content(f'<script type="module">{module}\nwindow.decide = decide;</script>')
        found = page.evaluate("rows => JSON.stringify(JSON.parse(rows).map(decide))", json.dumps(rows))
        assert page.evaluate("window.ran") is None
    check_alike(json.loads(found), classifier.decide(rows), rows)
