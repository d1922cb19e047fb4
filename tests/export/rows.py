"""A made-up table with every sort of column, and a label that depends on them."""

import datetime

import numpy as np

TOWNS = [
    "Zürich",
    "北京",
    "القاهرة",
    "O'Brien \"; DROP TABLE rows; --",
    "back\\slash\r\nline",
    "=1+1",
    "<b>",
    None,
]


def make_rows(count, seed=0, classes=2):
    draw, rows, labels = np.random.default_rng(seed), [], []
    for _ in range(count):
        row = {
            "age": int(draw.integers(18, 80)) if draw.random() > 0.1 else None,
            "balance": float(draw.normal() * 10 ** draw.integers(0, 4)),
            "visits": int(draw.poisson(3)),
            "town": TOWNS[draw.integers(len(TOWNS))],
            "owns": bool(draw.random() < 0.4),
            "joined": datetime.datetime(2024, 1, 1) + datetime.timedelta(hours=int(draw.integers(9000))),
        }
        odds = ((row["age"] or 70) - 50) / 15 + np.tanh(row["balance"]) + row["visits"] / 3 - 1
        odds += (
            (row["town"] in TOWNS[:3])
            + (row["joined"].weekday() > 4)
            - 3 * (row["owns"] and row["visits"] > 3)
        )
        rows.append(row)
        labels.append(f"class {int(classes / (1 + np.exp(-odds - draw.logistic())))}")
    return rows, labels
