"""A made-up bank export, in which one payee is filed under another category from some day on."""

import datetime

import numpy as np

START = datetime.date(2023, 1, 1)
CATEGORIES = ["groceries", "eating out", "transport", "home", "leisure", "health", "bills", "work"]
NAMES = ["alder", "birch", "cedar", "damson", "elm", "fir", "gorse", "hazel", "ivy", "kelp", "larch", "oak"]
TRADES = ["market", "cafe", "travel", "stores", "club", "care", "services", "supplies"]
MOVED, OLD, NEW = "CORNER KIOSK", "groceries", "eating out"


def make_export(seed, days=730, change=540, payees=40, rows_a_day=3.0, references=True):
    """Rows in order of date, their categories, and the day of each. Some payees come weekly, and some yearly."""
    rng = np.random.default_rng(seed)
    homes = rng.integers(len(CATEGORIES), size=payees)
    trades = np.where(rng.random(payees) < 0.5, homes, rng.integers(len(TRADES), size=payees))
    names = [f"{rng.choice(NAMES)}{rng.choice(NAMES)} {TRADES[trade]}".upper() for trade in trades]
    rates, sizes = 1 / np.arange(2, payees + 2), rng.normal(3, 0.8, payees)
    found = []
    for day in range(days):
        for at in rng.choice(payees, rng.poisson(rows_a_day), p=rates / rates.sum()):
            slip = rng.random() < 0.02
            found.append((day, names[at], sizes[at], CATEGORIES[rng.integers(8) if slip else homes[at]]))
        if rng.random() < 0.15:
            found.append((day, MOVED, 2.0, OLD if day < change else NEW))
    X = [
        {
            "date": str(START + datetime.timedelta(days=day)),
            "payee": f"CARD {name} {rng.integers(10**6)}" if references else name,
            "amount": round(float(np.exp(rng.normal(size, 0.5))), 2),
        }
        for day, name, size, _ in found
    ]
    return X, [row[3] for row in found], np.array([row[0] for row in found])
