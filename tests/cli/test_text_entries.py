def test_texts_are_banked_in_place_of_files_and_a_bad_one_stops_no_other(quick):
    quick("bank", "create", "spam")
    assert "at least 3" in quick("bank", "add", "spam", "--text", "a", "--text", "free cash", status=1).err
    [entry] = quick.json("bank", "list", "spam")
    assert (entry["kind"], entry["name"]) == ("KIND_TEXT", "free cash")
    quick("bank", "add", "spam", status=2)
    quick("bank", "add", "spam", "a.mp4", "--text", "free cash", status=2)
