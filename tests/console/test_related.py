from tests.topics import fake_topics  # noqa: F401


def test_the_related_page_says_why_each_video_is_there(site):
    for video_id, things in {"asked": b"cat", "same": b"cat dog", "<b>other": b"yak"}.items():
        site.upload(video_id, things)
    [link] = site.page("/video?id=asked").all("a", "href", "/video/related")
    text = site.page(link).text
    assert text.index("The same cat") < text.index("<b>other") < text.index("Looks similar")
