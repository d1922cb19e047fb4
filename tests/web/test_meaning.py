"""What an encoder adds, in the explorer."""

from deciban import read
from tests import support
from tests.web.screen import check_accessibility, texts, visit, write
from tests.web.servers import Server, saved
from tests.web.test_views import check_sums

TEXT = "the postman skipped my house"


def test_the_explorer_shows_what_meaning_adds(page, tmp_path):
    rows = read(support.ROOT / "examples" / "tickets.csv", label="label")
    with Server(saved(tmp_path / "model", *rows, encoder=support.encoder().name), "--allow-learn") as server:
        server.post("learn", rows=["nobody rang the bell"], labels=["delivery"])
        check_sums(server.post("explore/answer", row=TEXT))
        visit(page, server)
        write(page, TEXT)
        assert any(line.startswith("Of which, from meaning ×") for line in texts(page, ".working tfoot tr"))
        page.get_by_role("button", name="postman").last.click()
        assert any(line.startswith("meaning of postman") for line in texts(page, ".working tr.inside"))
        check_accessibility(page)
