"""A sentence encoder, from Python and from the command line."""

import json
import pickle
import shlex
import socket
from importlib.util import find_spec

import numpy as np
import pytest
from sklearn.base import clone

import deciban as package
from deciban import Classifier, DecibanError
from deciban.store.state import pack, unpack
from tests.support import ENCODER, ROOT

_table, _labels = package.read(ROOT / "examples" / "tickets.csv", label="label")
TEXTS, LABELS = _table["text"].to_pylist(), list(map(str, _labels))
ASKED = ["the courier never showed up", "Überweisung fehlgeschlagen 😀!", "password", "it crashes"]


def fit(rows=slice(None), encoder=ENCODER):
    return Classifier(encoder=encoder).fit(TEXTS[rows], LABELS[rows])


@pytest.fixture(scope="module")
def tickets(encoder):
    return fit()


@pytest.fixture
def offline(monkeypatch):
    def refuse(*_, **__):
        pytest.fail("The network was used.")

    if find_spec("huggingface_hub"):
        # It may have a connection open already.
        monkeypatch.setattr("huggingface_hub.hf_hub_download", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)


def test_it_knows_words_that_no_row_had(encoder):
    classifier = Classifier(encoder=ENCODER).fit(
        ["dog", "cat", "truck", "car"], ["pet", "pet", "auto", "auto"]
    )
    assert classifier.predict(["puppy", "vehicle", "kitten"]).tolist() == ["pet", "auto", "pet"]
    assert [each.status for each in classifier.decide(["puppy", "", "🦄"])] == ["ok", *["no_evidence"] * 2]


def test_a_vector_depends_on_its_own_text_alone(encoder):
    network = encoder.load()
    together = network.encode([*ASKED, *TEXTS[:40]], 2)
    np.testing.assert_allclose(
        np.vstack([network.encode([text], 1) for text in ASKED]), together[:4], atol=1e-6
    )
    # It lacks one of the second text's twelve tokens: the emoji.
    assert np.linalg.norm(together[:4], axis=1) == pytest.approx([1, 11 / 12, 1, 1])


def test_a_long_text_is_read_from_its_start(encoder):
    start = "my parcel is late " * 32
    first, second, short = encoder.encode([start + "zebra " * 100_000, start, "my parcel is late"])
    assert first == pytest.approx(second, abs=1e-6) and first != pytest.approx(short, abs=1e-2)


def test_each_text_is_encoded_once_with_progress(encoder):
    texts, heard = [f"{text} (once)" for text in TEXTS[:30]], []
    with package.watch_encoding(lambda *progress: heard.append(progress)):
        assert np.isnan(encoder.encode([*texts, *texts, ""], keep=True)[-1]).all()
        assert heard[-1] == (30, 30) and heard == sorted(heard)
        heard.clear()
        Classifier(encoder=ENCODER).fit(texts, LABELS[:30]).decide(texts)
    assert heard == []


def test_the_memory_of_vectors_is_bounded(encoder_folder, monkeypatch):
    monkeypatch.setattr("deciban.encoders.encoder.MEMORY", 3 * 4 * 384)
    small, heard = package.Encoder.fetch(encoder_folder), []
    first = small.encode(ASKED)
    with package.watch_encoding(lambda done, total: heard.append(total)):
        np.testing.assert_allclose(small.encode(ASKED), first, atol=1e-6)
    assert heard == [1]


@pytest.mark.parametrize(
    "row",
    [*ASKED, "?!", "🙂 late", "half a pair \ud83d", "late parcel " * 4000, ["my", "Parcel", "is", "late"]],
    ids=range(9),
)
def test_explanations_are_exact_word_by_word(tickets, row):
    why = tickets.explain(row)
    assert why.prior + sum(part.log_odds for part in why.parts) == pytest.approx(why.log_odds, abs=1e-9)
    assert why.prior + sum(each["log_odds"] for each in why.evidence) == pytest.approx(why.log_odds, abs=1e-9)
    meanings = [each["log_odds"] for each in why.evidence if "meaning" in each["feature"]]
    assert why.to_dict()["meaning"] == pytest.approx(sum(meanings)) and "from meaning" in repr(why)


def test_a_token_is_given_to_its_own_word(encoder):
    text = "Héllo, unbelievably 好看"
    owners = encoder.load().split(text, [(0, 5), (7, 19), (20, 21), (21, 22)])[1].tolist()
    assert owners[:3] == [-1, 0, -1] and set(owners[3:-3]) == {1} and owners[-3:] == [2, 3, -1]


def test_a_table_has_the_meaning_of_its_texts_alone(encoder):
    rows = [{"note": text, "plan": "ab"[at % 2], "age": at} for at, text in enumerate(TEXTS)]
    rows[3], rows[4]["note"] = {"plan": "a"}, 12
    classifier = Classifier(encoder=ENCODER).fit(rows, LABELS)
    why = classifier.explain({"note": ASKED[0], "plan": "a", "age": 3})
    assert {term.column for term in why.terms if term.view == "meaning"} == {"note"}
    assert why.label == "delivery" and classifier.explain({"plan": "b"}).meaning is None
    assert classifier.forget(rows, LABELS).classes_.size == 0


def scatter(classifier):
    """The vectors' statistics as they are saved, with the classes in sorted order."""
    packed = pack(classifier.model_)
    order = np.argsort(json.loads(packed["header"])["labels"])
    means, products = (packed["arrays"][f"column 0/meaning/{part}"] for part in ("means", "scatter"))
    return np.append(means[order], products)


def test_it_learns_forgets_and_merges_like_the_counts(tickets, offline):
    first, second = fit(slice(60)), fit(slice(60, None))
    for same in (first.merged(second), clone(first).partial_fit(TEXTS[::-1], LABELS[::-1])):
        np.testing.assert_allclose(scatter(same), scatter(tickets), atol=1e-5)
        assert same.predict(ASKED[::2]).tolist() == ["delivery", "login"]
    left = pickle.loads(pickle.dumps(tickets)).forget(TEXTS[60:], LABELS[60:])
    np.testing.assert_allclose(scatter(left), scatter(first), atol=1e-5)


def test_the_file_records_the_encoder_and_opens_offline(tickets, encoder, tmp_path, offline):
    tickets.save(tmp_path / "model")
    loaded = package.load(tmp_path / "model")
    recorded = loaded.inspect()["encoder"]
    assert (recorded["name"], len(recorded["revision"]), len(recorded["checksum"])) == (ENCODER, 40, 64)
    assert (loaded.predict_proba(ASKED) == tickets.predict_proba(ASKED)).all()
    assert loaded.partial_fit(["hello"], ["other"]).get_params()["encoder"] == ENCODER


def test_a_missing_encoder_gives_the_command_to_fetch_it(tickets, encoder, tmp_path, offline, monkeypatch):
    tickets.save(tmp_path / "model")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    loaded = package.load(tmp_path / "model")
    assert loaded.inspect()["rows"] == 160
    with pytest.raises(DecibanError, match=f"hf download {ENCODER} --revision {encoder.revision}"):
        loaded.predict(ASKED)


def test_a_file_cannot_ask_for_a_download(tickets, offline):
    header = json.loads((packed := pack(tickets.model_))["header"])
    header["settings"] |= {"encoder": ENCODER, "encoder_checksum": None}
    with pytest.raises(DecibanError, match="damaged"):
        unpack({**packed, "header": json.dumps(header)})


def test_a_folder_may_move_but_not_change(tickets, encoder_folder, tmp_path, offline, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fit(slice(40), encoder_folder.name).partial_fit(TEXTS[40:], LABELS[40:]).save("model")
    moved = encoder_folder.rename(tmp_path / "moved")
    with pytest.raises(DecibanError, match=r"is not on this machine.*DECIBAN_ENCODER"):
        package.load("model").predict(ASKED)
    monkeypatch.setenv("DECIBAN_ENCODER", str(moved))
    assert package.load("model").merged(tickets).predict(ASKED)[0] == "delivery"

    monkeypatch.delenv("DECIBAN_ENCODER")
    with (moved.rename(encoder_folder) / "tokenizer.json").open("a") as file:
        file.write(" ")
    with pytest.raises(DecibanError, match="has changed"):
        package.load("model").predict(ASKED)
    for other in (encoder_folder, None):
        with pytest.raises(DecibanError, match="cannot be merged: the encoder"):
            tickets.merged(fit(slice(40), other))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"encoder": 3}, "must be a name"),
        ({"encoder": "./nowhere"}, "neither a name on the model hub|embed"),
        ({"encoder": ENCODER, "plain": True}, "plain mode"),
    ],
)
def test_bad_settings_are_refused(settings, message, offline):
    with pytest.raises(DecibanError, match=message):
        Classifier(**settings).fit(TEXTS, LABELS)


def test_files_that_are_no_encoder_are_refused(encoder_folder):
    (encoder_folder / "model.onnx").unlink()
    (encoder_folder / "model.onnx").write_text("not a network")
    with pytest.raises(DecibanError, match="cannot be used as a sentence encoder"):
        fit(encoder=encoder_folder)


def test_every_command_works_with_it(encoder, deciban, offline):
    assert "+ meaning" in deciban(f"train tickets.csv --label label --encoder {ENCODER} -o m").out
    assert deciban.json("predict m --text", ASKED[0])["label"] == "delivery"
    assert "from meaning" in deciban("explain m --text", ASKED[0]).out
    assert encoder.revision in deciban("inspect m").out
    for line in (
        "evaluate m tickets.csv --report report.html",
        f"compare tickets.csv --label label --encoder {ENCODER} --folds 2",
        f"audit tickets.csv --label label --encoder {ENCODER}",
        "suggest m new_tickets.csv -n 3",
        "tune m tickets.csv",
        f"learn m --text {shlex.quote(ASKED[0])} --as lost --encoder {ENCODER}",
        f"forget m --text {shlex.quote(ASKED[0])} --as lost",
        "merge m m -o twice",
        "prune twice -o pruned",
        "relabel pruned bug login",
        "drop-class pruned billing",
        "calibrate m tickets.csv",
    ):
        deciban(line)
    assert deciban.json("predict pruned --text", ASKED[0])["label"] == "delivery"
    assert "another setting of --encoder" in deciban.error(
        "learn m --text hello --as bug --encoder other/one"
    )
