import re
from pathlib import Path

import httpx
import pytest

from resight import metrics
from resight.errors import ResightError
from resight.monitoring import serve_monitoring
from resight.settings.service import MonitoringSettings


def test_a_failing_probe_names_its_part():
    checks = {"ready": {"good": lambda: True, "bad": lambda: False}, "live": {}}
    with (
        serve_monitoring(MonitoringSettings(port=0), **checks) as port,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as client,
    ):
        assert [client.get(path).status_code for path in ("/livez", "/readyz", "/")] == [200, 503, 404]
        assert client.get("/readyz").text == "failing: bad\n"
        assert 'resight_ready{part="bad"} 0.0' in client.get("/metrics").text


def test_processes_share_a_machine_unless_they_name_one_port():
    def serve(port=None):
        return serve_monitoring(MonitoringSettings(port=port), ready={}, live={})

    with serve() as first, serve() as second:
        assert first != second
        with pytest.raises(ResightError, match=f"port {first}"), serve(first):
            pass


def test_every_metric_is_in_the_manual():
    manual = (Path(__file__).parent.parent / "docs" / "reference" / "metrics.md").read_text()
    names = re.findall(r'"resight_(\w+)"', Path(metrics.__file__).read_text())
    assert names
    assert [name for name in names if f"| `{name}` |" not in manual] == []
