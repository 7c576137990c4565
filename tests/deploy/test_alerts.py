"""Each alert has a scenario here, which promtool plays: half an hour well, an hour of fault, and recovery."""

import re

import pytest
import yaml
from prometheus_client import REGISTRY

import resight.metrics  # noqa: F401
from tests.deploy.dashboards import DASHBOARDS, QUERIES
from tests.deploy.tools import CHART, ROOT, promtool

RULES = {
    rule["alert"]: rule
    for group in yaml.safe_load((CHART / "alerts.yaml").read_text())["groups"]
    for rule in group["rules"]
}
MINUTES = (30, 60, 60)
SHOTS = 'stage="shots", lane="live"'


def gauge(*levels):
    """Its level in each period. None means that it is not reported."""
    samples = (level for level, minutes in zip(levels, MINUTES, strict=True) for _ in range(minutes))
    return ["_" if level is None else level for level in samples]


def rising(*steps, start=0):
    """By so much a minute in each period."""
    return [start := start + step for step in gauge(*steps)]


SCENARIOS = {
    "ResightLagGrowing": {f"consumer_lag{{{SHOTS}}}": rising(-1, 20, -5, start=200)},
    "ResightStageStalled": {
        f"consumer_lag{{{SHOTS}}}": gauge(1, 40, 40),
        f"in_hand{{{SHOTS}}}": gauge(1, 2, 2),
        f'videos_total{{{SHOTS}, outcome="done"}}': rising(0, 0, 5),
    },
    "ResightWorkerStuck": {f"stalled_seconds{{{SHOTS}}}": gauge(900, 4000, 0)},
    "ResightPartMissing": {
        f"consumer_lag{{{SHOTS}}}": gauge(0, None, 0),
        'consumer_lag{stage="shots", lane="backfill"}': gauge(None, 0, None),
        'consumer_lag{stage="tracklets", lane="live"}': gauge(0, 0, 0),
        'consumer_lag{stage="features", lane="live"}': gauge(0, 0, 0),
        'consumer_lag{stage="matcher", lane="live"}': gauge(0, 0, 0),
        'ready{part="api"}': gauge(1, 1, 1),
    },
    "ResightDeadLetters": {
        'dead_letters_total{stage="shots", fault="crashes"}': rising(0, 1, 0),
        'dead_letters_total{stage="shots", fault="video"}': rising(1, 1, 1),
    },
    "ResightVideosFailing": {
        f'videos_total{{{SHOTS}, outcome="failed"}}': rising(1, 20, 1),
        f'videos_total{{{SHOTS}, outcome="done"}}': rising(100, 100, 100),
    },
    "ResightStoreFailing": {
        'retries_total{stage="matcher", cause="index"}': rising(0, 6, 0),
        'retries_total{stage="shots", cause="upload"}': rising(3, 3, 3),
    },
    "ResightOutboxStuck": {
        "outbox_rows{}": gauge(5, 500, 5),
        'published_total{topic="matches"}': rising(9, 0, 9),
    },
    "ResightEntryFlooding": {
        'held_entries{pod="a"}': gauge(0, 1, 0),
        'held_entries{pod="b"}': gauge(0, 1, 0),
    },
    "ResightApiErrors": {
        'grpc_calls_total{method="GetMatches", code="UNAVAILABLE"}': rising(1, 50, 0),
        'grpc_calls_total{method="GetMatches", code="NOT_FOUND"}': rising(1000, 1000, 1000),
    },
    "ResightSlowLookups": {
        'grpc_seconds_bucket{method="GetMatches", le="0.1"}': rising(100, 90, 100),
        'grpc_seconds_bucket{method="GetMatches", le="2.5"}': rising(100, 100, 100),
        'grpc_seconds_bucket{method="GetMatches", le="+Inf"}': rising(100, 100, 100),
        'grpc_seconds_bucket{method="StreamVideo", le="2.5"}': rising(0, 0, 0),
        'grpc_seconds_bucket{method="StreamVideo", le="+Inf"}': rising(9, 9, 9),
    },
}


@pytest.mark.parametrize("alert", RULES)
def test_an_alert_fires_and_clears(alert, tmp_path):
    series = [
        {"series": "resight_" + name.replace("{", '{job="resight", '), "values": " ".join(map(str, values))}
        for name, values in SCENARIOS[alert].items()
    ]
    firing = f'count(ALERTS{{alertname="{alert}", alertstate="firing"}}) or vector(0)'
    checks = [
        {"expr": firing, "eval_time": f"{sum(MINUTES[: period + 1]) - 1}m", "exp_samples": [{"value": count}]}
        for period, count in enumerate((0, 1, 0))
    ]
    case = {"interval": "1m", "input_series": series, "promql_expr_test": checks}
    (tmp_path / "test.yaml").write_text(
        yaml.safe_dump({"rule_files": [str(CHART / "alerts.yaml")], "tests": [case]})
    )
    promtool("test", "rules", tmp_path / "test.yaml")


def test_each_alert_leads_to_a_section_of_the_runbooks():
    sections = re.findall(r"^## (\w+)$", (ROOT / "docs" / "runbooks.md").read_text(), re.MULTILINE)
    assert sections == list(RULES)
    for alert, rule in RULES.items():
        assert rule["annotations"]["runbook_url"] == f"docs/runbooks.md#{alert.lower()}"


def test_panels_and_alerts_use_only_metrics_that_exist():
    endings = {"counter": ["_total"], "gauge": [""], "histogram": ["_bucket", "_count", "_sum"]}
    known = {each.name + ending for each in REGISTRY.collect() for ending in endings.get(each.type, ())}
    queries = [*QUERIES.values(), *(rule["expr"] for rule in RULES.values())]

    assert set(re.findall(r"resight_\w+", " ".join(queries))) <= known


@pytest.mark.parametrize("name", DASHBOARDS)
def test_no_two_panels_share_an_id_a_title_or_a_place(name):
    panels = DASHBOARDS[name]["panels"]
    places = [panel["gridPos"] for panel in panels]
    cells = [(at["x"] + x, at["y"] + y) for at in places for x in range(at["w"]) for y in range(at["h"])]
    titles = [(panel["type"], panel["title"]) for panel in panels]

    for listed in ([panel["id"] for panel in panels], titles, cells):
        assert len(listed) == len(set(listed))
