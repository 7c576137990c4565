import signal
import subprocess
import sys

import pytest

from tests.servers.server import PATIENCE_S

WAITER = """
import signal, sys, threading, time
from resight.cli.terminal import on_stop

def take_signal():
    time.sleep(0.2)  # until the main thread waits
    signal.pthread_kill(threading.get_ident(), int(sys.argv[1]))

stopped = threading.Event()
on_stop(stopped.set)
threading.Thread(target=take_signal).start()
stopped.wait()
"""


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_stops_the_process_whichever_thread_it_reaches(number):
    waiter = subprocess.run([sys.executable, "-c", WAITER, str(int(number))], timeout=PATIENCE_S, check=False)
    assert waiter.returncode == 0
