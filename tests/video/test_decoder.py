import os
import signal
import subprocess
import sys
import threading
from contextlib import closing

import psutil
import pytest

from resight.errors import VideoError
from resight.settings.video import Limits, VideoSettings
from resight.video.decoder import Decoder, DecoderStoppedError
from tests.clips import pan, still, write_video
from tests.servers.server import wait_for_end

SCRIPT = """
import signal, sys
from pathlib import Path
from resight.settings.video import VideoSettings
from resight.video.decoder import Decoder

signal.signal(signal.SIGINT, lambda *_: None)
decoder = Decoder(VideoSettings())
while True:
    summary = decoder.scan(Path(sys.argv[1]), lambda _: None)
    print(len(summary.shots), {"av", "cv2"} & set(sys.modules), flush=True)
    input()
"""


@pytest.fixture(scope="module")
def short(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("short") / "a.mp4", still("coffee", 1) + still("rocket", 1))


def repeated(folder, times):
    """A video of five seconds for each repeat, with more keyframes than a socket's buffer holds."""
    part = write_video(folder / "part.ts", pan("astronaut", 5, speed=0.5))
    path = folder / f"{times}.ts"
    path.write_bytes(part.read_bytes() * times)
    return path


@pytest.fixture(scope="module")
def long(tmp_path_factory):
    return repeated(tmp_path_factory.mktemp("long"), 40)


@pytest.fixture
def decoder():
    with closing(Decoder(VideoSettings())) as decoder:
        yield decoder


@pytest.fixture
def children():
    """A function that lists the processes which this test has started."""
    earlier = set(psutil.Process().children())
    return lambda: list(set(psutil.Process().children()) - earlier)


def ignore(_keyframe):
    pass


def test_one_child_serves_good_and_bad_files_until_closed(decoder, children, short, tmp_path):
    keyframes = []
    summary = decoder.scan(short, keyframes.append)
    assert [keyframe.shot for keyframe in keyframes] == [0, 0, 1, 1]
    [child] = children()
    with pytest.raises(VideoError, match="cannot be read"):
        decoder.scan(tmp_path / "missing.mp4", ignore)
    assert decoder.scan(short, ignore) == summary
    assert children() == [child]

    decoder.close()
    assert children() == []
    with pytest.raises(DecoderStoppedError):
        decoder.scan(short, ignore)


@pytest.mark.parametrize(
    ("how", "error"), [(signal.SIGKILL, VideoError), (signal.SIGTERM, DecoderStoppedError)]
)
def test_lost_child_fails_one_scan_only(decoder, children, short, long, how, error):
    with pytest.raises(error):
        decoder.scan(long, lambda _: children()[0].send_signal(how))
    assert len(decoder.scan(short, ignore).shots) == 2


def test_child_lost_while_idle_fails_nothing(decoder, children, short):
    summary = decoder.scan(short, ignore)
    [child] = children()
    child.kill()
    child.wait()
    assert decoder.scan(short, ignore) == summary


def test_callback_error_leaks_no_keyframes_into_the_next_scan(decoder, short, long):
    with pytest.raises(ZeroDivisionError):
        decoder.scan(long, lambda _: 1 / 0)
    keyframes = []
    decoder.scan(short, keyframes.append)
    assert len(keyframes) == 4


def test_close_from_another_thread_stops_a_scan(decoder, children, long):
    with pytest.raises(DecoderStoppedError):
        decoder.scan(long, lambda _: threading.Thread(target=decoder.close).start())
    assert children() == []


@pytest.mark.parametrize(("name", "value"), [("max_memory_bytes", 1 << 20), ("max_decode_s", 0.001)])
def test_limit_ends_the_child_and_is_named(children, long, name, value):
    with closing(Decoder(VideoSettings(limits=Limits(**{name: value})))) as decoder:
        with pytest.raises(VideoError, match=name):
            decoder.scan(long, ignore)
        assert children() == []


def test_hung_child_is_ended(children, long):
    decoder = Decoder(VideoSettings(limits=Limits(max_stall_s=1)))
    with closing(decoder), pytest.raises(VideoError, match="max_stall_s"):
        decoder.scan(long, lambda _: children()[0].suspend())


def test_memory_does_not_grow_with_the_video(decoder, children, long, tmp_path):
    def peak(path):
        sizes = []
        decoder.scan(path, lambda _: sizes.append(child.memory_info().rss))
        return max(sizes)

    brief = repeated(tmp_path, 4)
    decoder.scan(brief, ignore)
    [child] = children()
    assert 1.15 * peak(brief) > peak(long)


def test_child_of_an_unguarded_script_ignores_ctrl_c_and_dies_with_it(short, tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    command = [sys.executable, tmp_path / "script.py", short]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, **pipes, text=True, start_new_session=True) as script:
        assert script.stdout.readline() == "2 set()\n"
        [child] = psutil.Process(script.pid).children()
        os.killpg(script.pid, signal.SIGINT)
        print(file=script.stdin, flush=True)
        assert script.stdout.readline() == "2 set()\n"
        assert psutil.Process(script.pid).children() == [child]
        script.kill()
        wait_for_end(child)
