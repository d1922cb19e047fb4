"""From bytes to a row."""

import base64
import email
import email.policy
import html.parser
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deciban.kernels.letters import odd_words
from deciban.kernels.markup import visible_text
from deciban.readers.mail import MAIL_KINDS, columns, message_row, mime
from deciban.readers.mail.disguises import undisguised
from deciban.readers.mail.message import Message
from tests.mail.rig import nested


def words(raw, column="body"):
    return message_row(raw)[column].split()


def page(markup):
    return b"Content-Type: text/html; charset=utf-8\n\n" + markup.encode()


def test_a_message_from_the_standard_library_is_read_back():
    message = email.message.EmailMessage()
    message["From"] = "Zoë Müller <zoe@work.example>"
    message["To"] = "reader@home.example"
    message["Subject"] = "Планы на четверг и очень длинная тема, которую придётся перенести"
    message.set_content("plain 你好 http://plain.example/a%20b", charset="gb2312", cte="base64")
    message.add_alternative('<a href="https://rich.example/?a=1&amp;b=2">rich</a> Ελλάδα', subtype="html")
    name = "отчёт за очень долгий год, в нескольких частях.pdf"
    message.add_attachment(b"%PDF secret", maintype="application", subtype="pdf", filename=name)
    for policy in (email.policy.default, email.policy.SMTP, email.policy.SMTPUTF8):
        row = message_row(message.as_bytes(policy=policy))
        assert row["subject"] == message["Subject"]
        assert row["from"] == "Zoë Müller <zoe@work.example>"
        assert row["body"].split() == ["plain", "你好", "rich", "Ελλάδα"]
        assert row["links"].split("\n") == ["https://rich.example/?a=1&b=2", "http://plain.example/a b"]
        assert f"application/pdf {name}" in row["structure"]


@pytest.mark.parametrize(
    ("charset", "data", "text"),
    [
        ("koi8-r", "привет".encode("koi8-r"), "привет"),
        ('"ISO-2022-JP"', "日本語".encode("iso-2022-jp"), "日本語"),
        ("ks_c_5601-1987", "한국어".encode("cp949"), "한국어"),
        ("iso-8859-1", b"\x805", "€5"),
        ("us-ascii", "привет".encode(), "привет"),
        ("utf-16", "привет".encode("utf-16"), "привет"),
        ("utf-8", b"a\xffb", "a\ufffdb"),
        ("utf-7", b"a+2AA-b", "a?b"),
        *[
            (name, b"plain", "plain")
            for name in ("x-unknown", "punycode", "hex", "zlib", "rot13", "mbcs", "a\0b")
        ],
    ],
)
def test_charsets(charset, data, text):
    header = f"Content-Type: text/html; charset={charset}\nContent-Transfer-Encoding: BASE64\n\n"
    assert words(header.encode() + base64.encodebytes(data)) == [text]


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (b"=?utf-8?q?one_two?= =?utf-8?q?s?= three", "one twos three"),
        (b"=?utf-8?b?5L0=?=\n =?UTF-8?B?oA==?=", "你"),
        (b"=?koi8-r*ru?Q?=C4=C1?=", "да"),
        (b"=?nonsense?b?YWJj?=", "abc"),
        (b"=?utf-8?b?YWJjZ?=", "abc"),
        (b"=?utf-8?x?abc?=", "=?utf-8?x?abc?="),
        (b"[SPAM] ***SPAM*** hello [spam]", "hello [spam]"),
    ],
)
def test_subjects(value, text):
    assert message_row(b"Subject: " + value + b"\n\n")["subject"] == text


@pytest.mark.parametrize(
    ("markup", "seen"),
    [
        ("vi<b>ag</b><!-- x > y -->r<nonsense>a", "viagra"),
        ("<p>one</p><p>two<br>three</p><td>four<td>five", "one two three four five"),
        ("<title>a</title><style>p>b{}</style><SCRIPT>if(a<b)c</script >seen", "seen"),
        ("&#118;&#x69;&agrave;&nbsp;&lt;b&gt; &bogus; 1 < 2", "vià <b> &bogus; 1 < 2 via"),
        ('<a title="a > b">seen</a>', "seen"),
        ('fr<span style="color:red; DISPLAY: none !important">junk<i>more</i></span>ee', "free"),
        ("fr<div hidden>junk</div>ee <i style='opacity:0'>no</i><i style='opacity:0.5'>yes</i>", "free yes"),
        ('<div style="font-size:0px">no<p style="font-size:0.9em">yes</p></div>', "yes"),
        ('<div style="visibility:hidden">no<p style="visibility:visible">yes</p></div>', "yes"),
        ("<div><span hidden>no</div>yes<p hidden>no<p>yes<img hidden>!", "yes yes!"),
        ("<!--#never closed>seen", "seen"),
        ("<b>" * 1000 + "<i hidden>no</i>yes", "yes"),
    ],
)
def test_html_is_what_a_reader_sees(markup, seen):
    assert words(page(markup)) == seen.split()


@pytest.mark.parametrize(
    ("disguised", "plain"),
    [
        ("fr33 m0ney", "free money"),
        ("vi@gra, ca$h, $ave, 0ffer!", "viagra, cash, save, offer!"),
        ("v1agra c1ick pi11s", "viagra click pills"),
        ("v!agra c|ick", "viagra click"),
        ("frее vіаgrа οffеr", "free viagra offer"),
        ("please рау", "please pay"),
        ("большая cкидкa", "большая скидка"),
        ("fr\u200be\u00ade vi\u034fagra", "free viagra"),
        ("f.r.e.e V I A G R A!", "free VIAGRA!"),
    ],
)
def test_disguises_are_taken_off(disguised, plain):
    assert undisguised(disguised).split("\n")[0] == plain


def test_a_doubtful_word_keeps_both_readings():
    assert undisguised("viagr4 frée on1ine") == "viagr4 frée online\nviagra free oniine"


@pytest.mark.parametrize(
    "text", ["$50 100mb mp3 1st x11 ipv4 2026 a b c", "bob@work.example hello!!", "да, сор"]
)
def test_honest_words_stay(text):
    assert undisguised(text) == text


@pytest.mark.parametrize(
    "raw",
    [
        b"Subject: x\nseen\n",
        b"seen",
        b"\nseen",
        b"Content-Type: multipart/mixed\n\nseen",
        b"Content-Type: multipart/mixed; boundary=a\n\n--b\n\nseen",
        b"Content-Type: multipart/mixed; boundary=a\n\n--a\n\nseen",
        b"Content-Type: multipart/mixed; boundary=a\n\n--a \nseen\n--a--",
        b"Content-Type: nonsense\n\nseen",
        b"Content-Type: message/rfc822\n\nSubject: seen\n\nx",
        b"Content-Transfer-Encoding: base64\n\nc2V!lbg",
        b"Cc: a\n" * 500 + b"Content-Transfer-Encoding: base64\n\nc2Vlbg==",
        b"Content-Type: multipart/mixed; boundary=a\n\n" + b"--a\n\n" * 5000 + b"seen",
        b"Content-Type: multipart/mixed; boundary=a\n\n--a\n\n" + b"x " * 500_000 + b"\n--a\n\nseen",
        b"\n" + b" " * 1_000_000 + b"seen",
        nested(1500).replace(b"bottom", b"seen"),
    ],
    ids=range(15),
)
def test_broken_structure_hides_no_text(raw):
    assert "seen" in words(raw)


PIECES = [
    *(
        b"\n",
        b"\r",
        b" ",
        b"\0",
        b"\xff",
        b"\xd0\xb0",
        b"From ",
        b">",
        b"<",
        b"<!--",
        b"-->",
        b"</",
        b"=",
        b'"',
    ),
    *(b"Content-Type: ", b"text/html", b"multipart/x; boundary=b", b"message/rfc822", b"\n--b", b"--", b";"),
    *(
        b"Content-Transfer-Encoding: base64",
        b"Subject:",
        b"=?utf-7?q?",
        b"?=",
        b"name*0*=",
        b"'",
        b"%",
        b"&#",
    ),
    *(b"a", b"1", b"!", b"@", b".", b"<a href", b"<style", b" style=", b"display:none", b"http://"),
]


@given(st.lists(st.sampled_from(PIECES), max_size=60).map(b"".join))
def test_any_bytes_give_a_row(raw):
    for variant in (raw, page("") + raw):
        row = message_row(variant)
        assert list(row) == list(MAIL_KINDS)
        assert all(text.encode().decode() == text for text in row.values())
    assert len(visible_text(raw)[0]) <= len(raw)
    text = raw.decode(errors="replace")
    edges = [edge for span in odd_words(text, True) for edge in span]
    assert edges == sorted(edges) and all(0 <= edge <= len(text) for edge in edges)


class Reference(html.parser.HTMLParser):
    def __init__(self):
        super().__init__()
        self.text, self.inside = [], None

    def handle_starttag(self, tag, attrs):
        if tag in ("script", "style", "title"):
            self.inside = self.inside or tag

    def handle_endtag(self, tag):
        self.inside = None if tag == self.inside else self.inside

    def handle_data(self, data):
        self.text.append("" if self.inside else data)


def test_the_corpus_is_read_as_the_standard_library_reads_it(corpus):
    texts = pages = other_texts = other_pages = 0
    for sample in corpus:
        message = Message(sample.raw)
        ours = [
            part for part in mime.parts(message.fields, message.body) if part.media_type.startswith("text/")
        ]
        unquoted = re.sub(rb"\n>+From ", b"\nFrom ", re.sub(rb"\r+\n?", b"\n", sample.raw))
        for part in email.message_from_bytes(unquoted).walk():
            if part.get_content_maintype() == "text":
                text = mime.decoded(part.get_payload(decode=True), part.get_content_charset("")).strip()
                texts += 1
                other_texts += not any(mine.text.strip().endswith(text) for mine in ours)
        for part in ours:
            if part.media_type == "text/html":
                reference = Reference()
                reference.feed(part.text)
                reference.close()
                seen = columns._resolved(visible_text(part.text.encode())[0].decode())
                pages += 1
                other_pages += "".join(seen.split()) != "".join("".join(reference.text).split())
    # The few that differ are broken: text after base64, and tags or comments that never end.
    assert texts > 6000 and other_texts <= 2
    assert pages > 1200 and other_pages <= 6
