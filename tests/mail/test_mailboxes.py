import gzip
import io
import mailbox

import pytest

from deciban.errors import FileError, InputError, MissingFileError
from deciban.readers.mail import looks_like_mail, mailboxes, message_row
from deciban.readers.mail.message import LONGEST_READ
from tests.mail.rig import crlf, made_up, mbox

MESSAGES = [made_up("ham", n, body=f"{n}\n\nFrom the desk of\nTel: 1\n" + "x " * 9000 * n) for n in range(8)]
ROWS = [message_row(raw) for raw in MESSAGES]


def rows(path):
    return [message_row(stored.raw) for stored in mailboxes.stored_at(path)]


@pytest.mark.parametrize(
    "saved",
    [
        mbox(MESSAGES),
        crlf(mbox(MESSAGES)),
        mbox(MESSAGES).replace(b"\n", b"\r"),
        gzip.compress(mbox(MESSAGES), mtime=0),
        b"\xef\xbb\xbf" + mbox(MESSAGES),
        mbox(MESSAGES).replace(b">From the", b"From the"),
        mbox(MESSAGES).replace(b"\n\nFrom someone", b"\nFrom someone"),
        mbox(MESSAGES).replace(b" Tue Mar  3 10:00:00 2026", b""),
    ],
    ids=["plain", "crlf", "cr", "gzip", "bom", "unquoted", "no empty line", "no times"],
)
def test_mbox(tmp_path, saved):
    (tmp_path / "box").write_bytes(saved)
    assert looks_like_mail(tmp_path / "box")
    assert rows(tmp_path / "box") == ROWS


def test_a_separator_is_found_across_blocks():
    for size in range(2 * mailboxes._BLOCK - 1400, 2 * mailboxes._BLOCK, 7):
        data = mbox([made_up("ham", 0, body="x" * size), MESSAGES[0]])
        found = [stored.raw for stored in mailboxes.stored_in(io.BytesIO(data), "-")]
        assert len(found) == 2 and b"".join(found) == data


def test_a_huge_message_is_cut_and_the_next_is_whole():
    data = mbox([made_up("ham", 0, body="x" * 3 * LONGEST_READ), MESSAGES[1]])
    huge, small = mailboxes.stored_in(io.BytesIO(data), "-")
    assert len(huge.raw) < 1.1 * LONGEST_READ and message_row(small.raw) == ROWS[1]


@pytest.mark.parametrize("kind", [mailbox.mbox, mailbox.Maildir, mailbox.MH])
def test_mailboxes_of_the_standard_library(tmp_path, kind):
    box = kind(tmp_path / "box")
    for raw in MESSAGES:
        box.add(raw)
    box.close()
    assert sorted(rows(tmp_path / "box"), key=lambda row: row["body"]) == ROWS


def test_a_maildir_is_its_cur_and_new(tmp_path):
    box = mailbox.Maildir(tmp_path / "box")
    box.add(MESSAGES[0])
    box.add_folder("Junk").add(MESSAGES[2])
    (tmp_path / "box/cur/1:2,S").write_bytes(MESSAGES[1])
    (tmp_path / "box/tmp/unfinished").write_bytes(MESSAGES[3])
    (tmp_path / "box/dovecot-uidlist").write_text("3 V1 N1")
    assert looks_like_mail(tmp_path / "box")
    assert rows(tmp_path / "box") == ROWS[:2]


def test_a_message_that_quotes_an_mbox_stays_one(tmp_path):
    (tmp_path / "one.eml").write_bytes(mbox(MESSAGES))
    assert len(rows(tmp_path / "one.eml")) == 1


@pytest.mark.parametrize(
    "text",
    ["", "from,to,subject\na,b,c\n", "From here to there\nand back\n", "Subject: one line\n", '{"to": 1}'],
)
def test_other_files_are_not_mail(tmp_path, text):
    (tmp_path / "file").write_text(text)
    assert not looks_like_mail(tmp_path / "file") and not looks_like_mail(tmp_path)


def test_errors_name_the_place(tmp_path):
    with pytest.raises(MissingFileError, match="absent"):
        rows(tmp_path / "absent")
    (tmp_path / "inner").mkdir()
    with pytest.raises(InputError, match=r"such as .*inner"):
        rows(tmp_path)
    (tmp_path / "cut.gz").write_bytes(gzip.compress(mbox(MESSAGES))[:-30])
    with pytest.raises(FileError, match=r"cut\.gz"):
        rows(tmp_path / "cut.gz")
