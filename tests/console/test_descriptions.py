from tests import sightings
from tests.scenes_in_words import CAT, COFFEE, ROCKET, clip, picture

WORDS = "a <b>cat</b>"


def test_a_description_is_previewed_added_decided_on_and_taught(start, monkeypatch):
    sightings.without_networks(monkeypatch)
    site = start()
    site.upload("cat", clip((ROCKET, 2), CAT))
    site.upload("cup", clip(COFFEE))
    site.change("/banks", {"name": "pets", "action": "review"})
    assert "Describe it in words" in site.page("/bank", name="pets").text

    assert "id=cat" in site.page("/search", words="a cat").link("/video?")
    assert "write it in English" in site.page("/search", words="???").text
    assert WORDS in site.page("/description", words=WORDS).text
    preview = site.page("/description", words="a cat", bank="pets")
    assert "1 of 2 videos" in preview.text
    site.change(preview.all("form", "action", "words=")[0], {"bank": "pets"})

    [found] = site.verdict("cat").evidence
    case = site.page("/review", id="cat")
    assert case.all("img", "src", f"at={found.keyframe_s}")
    site.change(case.all("form", "action", "/review/verdict")[0], {"action": "block"})
    site.change("/entry/examples", {"shows": "no"}, {"file": ("cup.png", picture(COFFEE))}, id=found.entry_id)
    entry = site.page("/entry", id=found.entry_id)
    assert "100%, 1 blocked of 1 decided" in entry.text
    assert "It learns from 2 examples" in entry.text
    assert site.get(entry.all("img", "src", "/picture/entry")[0]).headers["Content-Type"] == "image/jpeg"

    site.change(entry.all("button", "formaction", "example=")[0])
    assert "It learns from 1 example" in site.page("/entry", id=found.entry_id).text
    refusal = site.submit("/classifier", {"model": "m", "label": "l", "threshold": "7"}, bank="pets")
    assert "probability" in refusal.text
