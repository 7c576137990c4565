apiVersion: 1
providers:
  - name: resight
    type: file
    options:
      path: /etc/grafana/dashboards
