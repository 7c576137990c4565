"""Which readings are an entry's text. No network runs here."""
# ruff: noqa: RUF001

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from resight.moderation.signals.text_passages import PatternIndex
from resight.moderation.signals.text_patterns import Pattern
from resight.moderation.signals.text_spelling import canonical
from resight.v1.analysis_pb2 import Box
from resight.v1.text_pb2 import TextLine


def line(read, row=0, start_s=0):
    """A character after ~ was read unclearly, and a text after "qr:" is a code's."""
    text = read.removeprefix("qr:").replace("~", "")
    confidences = [
        100 if before == "~" else 255 for before, each in zip(" " + read, read, strict=False) if each != "~"
    ]
    return TextLine(
        text=text,
        confidences=b"" if read.startswith("qr:") else bytes(confidences),
        start_s=start_s,
        end_s=start_s + 1,
        boxes=[Box(time_s=start_s, x=0.2, y=0.06 * row, w=0.5, h=0.05)],
    )


def judged(entry, *lines):
    found = list(PatternIndex({"entry": Pattern.all_of(canonical(entry))}).find(lines))
    return "sure" if any(each.is_sure for each in found) else "doubtful" if found else "none"


CASES = {
    "free cash": {
        "sure": [
            "Get FREE CASH!", "freecash", "F R E E  C A S H", "fr33 ca$h!", "frée çash", "ＦＲＥＥ c@sh",
            "qr:free%20cash", "get-free-cash-now", "free cash - today", "free cash！", "free ca＄h",
        ],
        "doubtful": [
            "free c~ash", "free c~osh", "#getfreecashnow", "It is free. Cash only", "c a r e f r e e c a s h",
            "sugar-free cash", "free cash-flow chart",
        ],
        "none": ["carefree cash", "free cashew", "free wash", "free", "cash free", "free hot cash"],
    },
    "fr\N{CYRILLIC SMALL LETTER IE}e  ca$h\N{ZERO WIDTH SPACE}\n": {"sure": ["free cash"]},
    "free mail": {"sure": ["FREE MAlL", "free maiI", "free ma!l"], "none": ["free mall", "FREE MALL"]},
    "HTTPS://www.Example[.]com/": {
        "sure": [
            "example.com", "See EXAMPLE.COM.", "shop.example.com/a", "ann@example.com", "examp1e (dot) com",
            "example dot com", "e x a m p l e . c o m", "qr:https://example.com:443/?a=1", "qr:example%2Ecom",
        ],
        "doubtful": [
            "example com", "example,com", "exarnple.com", "qr:https://examp1e.com", "news.org/example.com",
            "qr:https://search.org/?q=is+example.com+safe",
        ],
        "none": [
            "notexample.com", "my-example.com", "example.com.evil.org", "example.community", "example.co",
            "ex.ample.com", "ex-ample.com", "examples.com", "qr:https://example.com@evil.org",
            "qr:example com",
        ],
    },
    "example.org": {"doubtful": ["m y - e x a m p l e . o r g", "example . org . evil . com"]},
    "free.it": {"sure": ["Go to free.it - now"], "doubtful": ["This is free. It is"]},
    "sos": {"sure": ["S05"], "none": ["Room 505"]},
    "1337": {"sure": ["l337"], "none": ["leet"]},
    "202.555.0134": {"sure": ["202-555-0134"]},
    "paypa1.com": {"sure": ["paypa1.com"], "doubtful": ["paypal.com"]},
    "bücher.de": {"sure": ["BÜCHER.DE", "qr:https://xn--bcher-kva.de/"], "doubtful": ["bucher.de"]},
    "10.1.2.34": {"sure": ["http://10.1.2.34/a"], "none": ["10.1.23.4", "110.1.2.34"]},
    "t.me/scam": {"sure": ["t.me/scam?a"], "none": ["t.me/scam_help", "t.me/scampi", "chat.me/scam"]},
    "ann@example.com": {"sure": ["ann @ example.com"], "none": ["jo.ann@example.com", "joann@example.com"]},
    "@scam_bot": {
        "sure": ["Ask @Scam_Bot", "a.com/@scam_bot", "加＠scam_bot！"],
        "none": ["a scam_bot", "@scam_bot2"],
    },
    "+1 202 555 0134": {"sure": ["+1 (202) 555-0134"], "none": ["+1 202 555 0135", "+120255501345"]},
    "+1 (202) 555-0134": {"doubtful": ["Call (202) 555-0134"], "none": ["555-0134", "+442025550134"]},
    "+44 20 7946 0018": {"sure": ["qr:tel:+442079460018"], "doubtful": ["020 7946 0018"]},
    "免费现金": {"sure": ["领取免费现金吧"], "none": ["免费现场"]},
}  # fmt: skip


@pytest.mark.parametrize("entry", CASES)
def test_disguises_match_and_near_misses_do_not(entry):
    expected = {read: outcome for outcome, reads in CASES[entry].items() for read in reads}
    assert {read: judged(entry, line(read)) for read in expected} == expected


def test_a_phrase_runs_over_the_lines_of_one_caption_and_doubtfully_over_successive_captions():
    assert judged("free cash", line("Get free"), line("cash now", row=1)) == "sure"
    assert judged("free cash", line("Get Free"), line("Cash Now", row=1)) == "sure"
    assert judged("free cash", line("Parking: free"), line("Cash or card", row=1)) == "doubtful"
    assert judged("free cash", line("Get free"), line("cash now", row=9)) == "none"
    assert judged("free cash", line("Get free"), line("cash now", start_s=1)) == "doubtful"
    assert judged("free cash", line("Get free"), line("cash now", start_s=5)) == "none"


def test_an_address_that_may_go_on_across_a_line_break_is_not_sure():
    assert judged("example.com", line("Go to my-"), line("example.com", row=1)) == "doubtful"
    assert judged("t.me/scam", line("t.me/scam_"), line("help", row=1)) == "doubtful"
    assert judged("example.com", line("Go here -"), line("example.com.", row=1), line("Now", row=2)) == "sure"


def test_a_word_that_is_still_being_typed_or_partly_hidden_is_not_sure():
    assert judged("example.com", line("myexample.com"), line("example.com", start_s=1)) == "doubtful"
    assert judged("example.co", line("example.co"), line("example.com", start_s=1)) == "doubtful"


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.from_regex(r"[a-z]{3,9}( [a-z0-9]{1,9}){0,3}", fullmatch=True),
    st.text(max_size=12),
    st.text(max_size=12),
)
def test_a_phrase_is_found_amid_any_other_text(phrase, before, after):
    read = f"{before}: {phrase.upper()} , {after}".replace("~", "").removeprefix("qr:")
    assert judged(phrase, line(read)) == "sure"
