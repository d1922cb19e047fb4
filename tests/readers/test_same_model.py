"""Whatever the format and the spelling, the same rows give the same model."""

import csv
import datetime
import io
import json
import random

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import deciban

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def make_rows():
    chance = random.Random(0)
    words = {"spam": "win free prize now cash the".split(), "ham": "lunch see you now home the".split()}  # noqa: SIM905
    for number in range(120):
        label = chance.choice(list(words))
        yield {
            "text": "{} {},\n{} {} {}".format(*chance.choices(words[label], k=5)),
            "amount": None if number % 9 == 0 else round(chance.gauss(900 * len(label), 2000), 2),
            "day": datetime.datetime(2024, 1, 1) + datetime.timedelta(chance.randrange(365)),
            "city": None if number % 7 == 0 else chance.choice(["Oslo", "Zürich", "Rome"]),
            "member": chance.random() < len(label) / 5,
            "label": label,
        }


ROWS = list(make_rows())


def as_csv(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(rows)
    return out.getvalue()


def from_a_german_spreadsheet(path):
    def cells(row):
        amount = row["amount"] and f"{row['amount']:,.2f} €".translate(str.maketrans(",.", ".,"))
        day, member = f"{row['day']:%d.%m.%Y}", str(row["member"]).upper()
        return [row["text"], amount or "-", day, f" {row['city'] or 'N/A'} ", member, row["label"], ""]

    total = ["Summe", f"{sum(row['amount'] or 0 for row in ROWS):.2f}".replace(".", ","), *[""] * 5]
    rows = [["Export"], [], [*ROWS[0], ""], *map(cells, ROWS), [], total]
    path.write_bytes(
        as_csv(rows, delimiter=";", lineterminator="\n").replace("\n", "\r\n").encode("utf-8-sig")
    )


def from_r(path):
    rows = [[n, *("NA" if cell is None else cell for cell in row.values())] for n, row in enumerate(ROWS, 1)]
    path.write_bytes(as_csv([["", *ROWS[0]], *rows], quoting=csv.QUOTE_NONNUMERIC).encode())


def as_json(path):
    rows = [{key: cell for key, cell in row.items() if cell is not None} for row in ROWS]
    path.write_text("".join(json.dumps(row, default=str) + "\n" for row in rows))


def as_parquet(path):
    pq.write_table(pa.Table.from_pylist(ROWS), path)


def as_workbook(path):
    book = openpyxl.Workbook()
    for row in [ROWS[0], *(row.values() for row in ROWS)]:
        book.active.append(list(row))
    book.save(path)


@pytest.mark.parametrize("plain", [True, False])
@pytest.mark.parametrize("write", [from_a_german_spreadsheet, from_r, as_json, as_parquet, as_workbook])
def test_the_model_is_that_of_the_rows_themselves(tmp_path, write, plain):
    write(tmp_path / "data")
    rows = pa.Table.from_pylist(ROWS)
    X, y = rows.drop_columns("label"), rows["label"].to_pylist()
    expected = deciban.Classifier(plain=plain).fit(X, y).predict_proba(X)
    found = deciban.Classifier(plain=plain).fit(*deciban.read(tmp_path / "data", label="label"))
    np.testing.assert_allclose(found.predict_proba(X), expected, atol=1e-6)
