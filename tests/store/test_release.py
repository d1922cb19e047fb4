"""An open file lets go of what a call has read, without waiting for the garbage collector."""

import gc

import deciban
from deciban.store.pages import Pages


def test_no_pages_are_left_in_a_cycle(tmp_path):
    deciban.Classifier().fit(["cheap pills", "lunch today"], ["spam", "ham"]).save(tmp_path / "inbox.model")

    def count_pages():
        return sum(type(each) is Pages for each in gc.get_objects())

    gc.disable()
    try:
        with deciban.open(tmp_path / "inbox.model") as inbox:
            held = []
            for number in range(6):
                inbox.partial_fit([f"cheap watch {number}"], ["spam"]).decide(["cheap lunch"])
                held.append(count_pages())
    finally:
        gc.enable()
    assert held[-1] <= held[1]
