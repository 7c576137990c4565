global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yaml]

scrape_configs:
  - job_name: resight
    # Compose's DNS gives an address for each replica.
    dns_sd_configs:
      - {names: [api, worker, backfill], type: A, port: 9464}
