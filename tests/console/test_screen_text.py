from tests.moderation.signals.test_footage import encoded
from tests.moderation.signals.test_text import plain, with_code


def test_a_text_is_banked_and_its_case_quotes_what_was_read_as_text(site_with_frames):
    site = site_with_frames
    site.upload("v", encoded(with_code(plain(), "<b>example.com</b>")))
    site.change("/banks", {"name": "links", "action": "review"})
    assert site.page("/bank", name="links").all("input", "name", "text")
    site.change("/entries/new", {"text": "https://Example.com/"}, bank="links")

    [entry] = site.entries("links")
    assert entry.name == "example.com"
    assert "It matches 1 video" in site.page("/entry", id=entry.entry_id).text
    assert "<b>example.com</b>" in site.page("/review", id="v").text
    assert site.submit("/entries/new", {"text": "a"}, bank="links").status_code == 400
