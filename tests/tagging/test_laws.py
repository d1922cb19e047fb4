"""The laws of learning, for tags. Plain mode obeys them exactly, and so does the default mode after `tune`."""

import numpy as np
import pytest

import deciban
from deciban import Classifier, DecibanError, Tagger
from tests.tagging.rows import draw_table, draw_texts, find_log_loss


class Rows:
    """Some seeded rows, with weights for every other seed, and the tagger to try on them."""

    def __init__(self, draw, plain, seed):
        (self.X, self.y), self.asked = draw(120, seed), draw(30, 100 + seed)[0]
        self.random, self.plain = np.random.default_rng(seed), plain
        self.weights = self.random.uniform(0.5, 3, 120) if seed % 2 else np.ones(120)

    def take(self, rows):
        return [self.X[at] for at in rows], [self.y[at] for at in rows], self.weights[rows]

    def split(self, parts):
        return np.split(
            self.random.permutation(120), np.sort(self.random.choice(np.arange(1, 120), parts - 1, False))
        )

    def new(self, **settings):
        return Tagger(plain=self.plain, **settings)

    def check(self, tagger, rows=range(120)):
        """It is as if it had been fitted on these rows."""
        given = self.take(list(rows))
        expected, found = self.new().fit(*given), tagger.tune(*given)
        assert found.classes_.tolist() == expected.classes_.tolist()
        assert found.model_.class_rows == pytest.approx(expected.model_.class_rows, rel=1e-12)
        assert found.columns_ == expected.columns_
        assert found.thresholds_ == pytest.approx(expected.thresholds_)
        np.testing.assert_allclose(
            found.predict_proba(self.asked), expected.predict_proba(self.asked), atol=1e-9
        )


@pytest.fixture(
    params=[
        (draw, plain, seed)
        for draw in (draw_texts, draw_table)
        for plain in (True, False)
        for seed in range(2)
    ],
    ids=lambda case: f"{case[0].__name__}-{'plain' if case[1] else 'default'}-{case[2]}",
)
def rows(request):
    return Rows(*request.param)


def test_order_batching_and_threads_make_no_difference(rows):
    tagger = rows.new(n_jobs=3)
    for part in rows.split(5):
        tagger.partial_fit(*rows.take(part))
    rows.check(tagger)


def test_merging_is_learning_all(rows):
    first, second, third = (rows.new().partial_fit(*rows.take(part)) for part in rows.split(3))
    rows.check(first.merged(second).merged(third))
    rows.check(third.merged(second.merged(first)))


@pytest.mark.parametrize("with_ids", [False, True])
def test_forgetting_undoes_learning(rows, with_ids):
    kept, gone = np.split(rows.random.permutation(120), [80])
    rows.y[gone[0]] = [*rows.y[gone[0]], "only here"]
    tagger = rows.new().fit(*rows.take(np.arange(120)), ids=range(120) if with_ids else None)
    rows.check(tagger.forget(*rows.take(gone), ids=gone if with_ids else None), kept)


@pytest.mark.parametrize("calls", [1, 2])
def test_an_id_has_only_its_last_tags(rows, calls):
    X, y, weights = rows.take(np.arange(120))
    wrong = [[*own[1:], "wrong"] if at % 3 else own for at, own in enumerate(y[:50])]
    lessons = [(X[:50], wrong, weights[:50], range(50)), (X, y, weights, range(120))]
    tagger = rows.new()
    if calls == 1:
        ids = [*range(50), *range(120)]
        tagger.fit(iter([lesson[:2] for lesson in lessons]), None, [*weights[:50], *weights], ids=ids)
    for *given, ids in lessons * (calls - 1):
        tagger.partial_fit(*given, ids=ids)
    rows.check(tagger.partial_fit(X, y, weights, ids=range(120)))


def test_a_file_learns_as_memory_does(rows, tmp_path):
    first, second, third = rows.split(3)
    rows.new().save(tmp_path / "tags.model")
    with deciban.open(tmp_path / "tags.model") as stored:
        for part in (first, third, second):
            stored.partial_fit(*rows.take(part))
        answers = stored.forget(*rows.take(third)).predict_proba(rows.asked)
    loaded = deciban.load(tmp_path / "tags.model")
    np.testing.assert_allclose(loaded.predict_proba(rows.asked), answers, atol=1e-12)
    rows.check(loaded, [*first, *second])


def test_an_explanation_adds_up(rows):
    tagger = rows.new().fit(*rows.take(np.arange(120)))
    for row, probabilities in zip(rows.asked[:4], tagger.predict_proba(rows.asked[:4]), strict=True):
        for tag, probability in zip(tagger.classes_, probabilities, strict=True):
            why = tagger.explain(row, tag)
            assert why.prior + sum(term["log_odds"] for term in why.evidence) == pytest.approx(
                why.log_odds, abs=1e-9
            )
            assert why.prior + sum(part.log_odds for part in why.parts) == pytest.approx(
                why.log_odds, abs=1e-9
            )
            assert 1 / (1 + np.exp(-why.log_odds)) == pytest.approx(probability, abs=1e-12)


@pytest.mark.parametrize(
    "draw, settings",
    [
        (draw_texts, {"alpha": 0.3, "ngrams": 2}),
        (draw_table, {}),
        (draw_table, {"likelihood": {"amount": "histogram"}}),
        *((draw_texts, {"likelihood": name}) for name in ("binarized", "bernoulli")),
    ],
)
@pytest.mark.filterwarnings("ignore::deciban.DataWarning")
def test_plain_mode_is_one_classifier_for_each_tag(draw, settings):
    (X, y), asked = draw(150), draw(20, 1)[0]
    tagger = Tagger(plain=True, **settings).fit(X, y)
    for tag, found in zip(tagger.classes_, tagger.predict_proba(asked).T, strict=True):
        alone = Classifier(plain=True, **settings).fit(X, [tag in own for own in y])
        np.testing.assert_allclose(found, alone.predict_proba(asked)[:, 1], atol=1e-9)


def test_a_weight_is_so_many_copies():
    (X, y), asked = draw_table(60), draw_table(20, 1)[0]
    weighted = Tagger(plain=True).fit(X, y, [3] * 20 + [1] * 40)
    copied = Tagger(plain=True).fit(X + 2 * X[:20], y + 2 * y[:20])
    np.testing.assert_allclose(weighted.predict_proba(asked), copied.predict_proba(asked), atol=1e-9)


def test_only_the_ratios_of_weights_matter():
    (X, y), asked = draw_texts(200), draw_texts(20, 1)[0]
    expected = Tagger().fit(X, y).predict_proba(asked)
    for tagger in (Tagger().fit(X, y, [1000] * 200), Tagger().fit(3 * X, 3 * y)):
        np.testing.assert_allclose(tagger.predict_proba(asked), expected, atol=1e-6)


@pytest.mark.parametrize("draw", [draw_texts, draw_table])
def test_weights_stay_fresh_without_a_tune(draw):
    (X, y), test = draw(900), draw(500, 1)
    stepwise = Tagger()
    for start in range(0, 900, 60):
        stepwise.partial_fit(X[start : start + 60], y[start : start + 60])
    merged = Tagger().fit(X[:450], y[:450]).merged(Tagger().fit(X[450:], y[450:]))
    noise = draw(300, 2)[0], draw(300, 3)[1]
    noisy = Tagger().fit(X + noise[0], y + noise[1])
    best = find_log_loss(Tagger().fit(X, y), *test)
    assert max(find_log_loss(tagger, *test) for tagger in (stepwise, merged)) < 1.3 * best
    harm = find_log_loss(noisy, *test) - best
    assert find_log_loss(noisy.forget(*noise), *test) < best + 0.7 * harm


@pytest.mark.parametrize(
    "X, y, ids, message",
    [
        (["wheat"], [["oil"]], None, "has not learnt"),
        (["wheat"], [["gold"]], None, "no tag 'gold'"),
        (["wheat"], [["grain"]], None, "more tags"),
        (["oil"], [["oil", "grain"]], [1], "other tags"),
        (["oil"], [["oil"]], [2], "not one that the model has learnt"),
    ],
)
def test_rows_that_were_not_learnt_cannot_be_forgotten(X, y, ids, message):
    tagger = (
        Tagger().fit(["wheat", "lunch"], [["grain", "wheat"], []]).partial_fit(["oil"], [["oil"]], ids=[1])
    )
    before = tagger.predict_proba(["wheat oil"])
    with pytest.raises(DecibanError, match=message):
        tagger.forget(X, y, ids=ids)
    assert (tagger.predict_proba(["wheat oil"]) == before).all()
