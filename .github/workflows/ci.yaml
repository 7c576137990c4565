name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  tests:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      # The tests fetch their servers and tools with it.
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
          micromamba-binary-path: ${{ runner.temp }}/bin/micromamba
      - run: echo "$RUNNER_TEMP/bin" >>"$GITHUB_PATH"
      - run: .ci/run

  stack:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    defaults:
      run:
        shell: bash # which sets pipefail
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - run: compose/prepare
      - run: docker compose build

      - name: Run the demo with no network and a read-only root
        run: |
          docker run --name demo --network none --read-only --volume /cache --volume /tmp resight:0.1.0 demo
          docker cp demo:/tmp/resight-demo/clips/. uploads

      - name: Start the stack
        run: docker compose up --wait --wait-timeout 900

      - name: Match the demo's clips through Kafka
        run: |
          resight() { docker compose exec -T api resight "$@"; }
          resight submit /uploads
          for _ in {1..60}; do
            finished=$(resight show --json | jq -s 'map(select(.status == "STATUS_DONE")) | length')
            [[ $finished == 7 ]] && break
            sleep 5
          done
          [[ $finished == 7 ]]
          resight matches --json | jq -es 'map(.objects[]) | length > 0'
          resight doctor

      - name: Run the index's contract on the Qdrant server
        run: |
          TEST_QDRANT_API_KEY=$(sed -n 's/^QDRANT_API_KEY=//p' .env) TEST_QDRANT_URL=http://127.0.0.1:6333 \
            scripts/test tests/storage/test_index.py

      - name: Check Prometheus and Grafana
        run: |
          curl -fsS 'http://127.0.0.1:9090/api/v1/query?query=resight_ready' | jq -e '.data.result | length >= 5'
          curl -fsS --user "admin:$(sed -n 's/^GRAFANA_PASSWORD=//p' .env)" \
            http://127.0.0.1:3000/api/dashboards/uid/resight-pipeline | jq -e .meta.provisioned

      - if: failure()
        run: docker compose logs --tail 200
