import json

from PIL import Image

from tests import reuploads


def test_copies_are_listed_drawn_and_dismissed(resight):
    for name, clip in ("1.mp4", "original"), ("2.mp4", "mirrored"), ("3.mp4", "original"):
        reuploads.write(resight.folder / "videos" / name, clip)
    resight.run("ingest", "videos")

    for options in [], ["--top", "2"]:
        copies = resight.json("matches", "videos/2.mp4", *options)["videos/2.mp4"]["copies"]
        assert sorted(copy["other_video_id"] for copy in copies) == ["videos/1.mp4", "videos/3.mp4"]
        assert set(copies[0]["segments"][0]) == {
            "start_s",
            "end_s",
            "other_start_s",
            "other_end_s",
            "backwards",
            "inconclusive",
        }
    assert "mirrored" in resight.run("matches").stdout

    [group] = map(json.loads, resight.run("duplicates", "--json", "--sheet", "sheet.png").stdout.splitlines())
    assert [video["video_id"] for video in group["videos"]] == [f"videos/{n}.mp4" for n in (1, 2, 3)]
    with Image.open(resight.folder / "sheet.png") as sheet:
        assert len(sheet.getcolors(2**24)) > 1000
    assert ".png" in resight.run("duplicates", "--sheet", "sheet.txt", status=1).stderr

    for other in "videos/1.mp4", "videos/3.mp4":
        resight.run("dismiss", "videos/2.mp4", other)
    table = resight.run("duplicates").stdout
    assert "identical bytes" in table
    assert "videos/2.mp4" not in table
