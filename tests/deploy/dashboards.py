"""The queries in helm/dashboards."""

import json

from tests.deploy.tools import CHART

DASHBOARDS = {path.stem: json.loads(path.read_text()) for path in sorted(CHART.glob("dashboards/*.json"))}
QUERIES = {
    f"{name}: {panel['title']}: {target['refId']}": target["expr"]
    for name, dashboard in DASHBOARDS.items()
    for top in dashboard["panels"]
    for panel in (top, *top.get("panels", ()))  # a collapsed row holds its panels
    for target in panel.get("targets", ())
}
VARIABLES = {"$job": "resight", "$lane": ".+", "$__rate_interval": "1h"}


def as_grafana_sends_it(query):
    for name, value in VARIABLES.items():
        query = query.replace(name, value)
    return query
