"""What the test servers share: a folder, ports on loopback, and a process that can be stopped and started."""

import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import psutil

from tests.servers.programs import IS_ROOT

HOST = "127.0.0.1"
PATIENCE_S = 180
"""Only a test that fails waits this long, so it is set for a very busy machine."""


def wait_for(condition, what="a condition", limit_s=PATIENCE_S):
    """Return the first true answer of `condition`. It is asked often at first, since most waits are short."""
    started = time.monotonic()
    while not (answer := condition()):
        waited_s = time.monotonic() - started
        assert waited_s < limit_s, f"waited {limit_s} s in vain for {what}"
        time.sleep(min(0.01 + waited_s / 4, 0.2))
    return answer


def wait_for_end(*processes):
    """They are psutil's. A zombie has ended too, since a container may have no init to reap it."""

    def has_ended(process):
        try:
            return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_for(lambda: all(map(has_ended, processes)), f"the end of {processes}")


def free_ports(count):
    return [_reserved_port() for _ in range(count)]


def _reserved_port():
    """Leave a port in TIME_WAIT. A server may bind it, and for a minute it is given to nobody else."""
    with (
        socket.create_server((HOST, 0)) as listener,
        socket.create_connection(listener.getsockname()),
    ):
        listener.accept()[0].close()
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


class Server:
    """Runs inside a `with` block. Its data and ports last through `stop` and `start`."""

    stop_signal = signal.SIGKILL

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix=f"resight-{type(self).__name__.lower()}-"))
        self.log = self.folder / "server.log"
        self._process = None
        self._owner = {}
        if IS_ROOT:
            nobody = pwd.getpwnam("nobody")
            shutil.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
            self._owner = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}

    def prepare(self):
        """Write what the first start needs."""

    def command(self):
        raise NotImplementedError

    def is_ready(self):
        raise NotImplementedError

    def start(self):
        """Return once it answers. Does nothing to a server that runs."""
        self._process = self._process or self._spawn(self.command())

        def answers():
            assert self._process.poll() is None, self.log.read_text()[-3000:]
            return self.is_ready()

        wait_for(answers, type(self).__name__)

    def stop(self):
        """Stop it abruptly, as a crash would."""
        if self._process:
            children = psutil.Process(self._process.pid).children()
            self._process.send_signal(self.stop_signal)
            self._process.wait(PATIENCE_S)
            psutil.wait_procs(children, timeout=5)
            self._process = None

    def restart(self):
        self.stop()
        self.start()

    def run(self, *command):
        assert self._spawn(command).wait(PATIENCE_S) == 0, self.log.read_text()[-3000:]

    def __enter__(self):
        try:
            self.prepare()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _spawn(self, command):
        with self.log.open("ab") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            return subprocess.Popen(command, cwd=self.folder, **streams, **self._owner)
