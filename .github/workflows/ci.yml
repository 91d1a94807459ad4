name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version-file: .python-version
      - uses: mamba-org/setup-micromamba@v2
      - run: bash .ci/run

  compose:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - name: Make room for the training image
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet
      - run: docker compose up --build --wait service
      - name: Score a request
        run: |
          key=$(docker compose exec -T service cat /secrets/periscore_api_key)
          curl --fail-with-body --silent http://127.0.0.1:8000/score \
            --header "Authorization: Bearer $key" \
            --json '{"merchant_id": "m-17", "features": {"txn_count_1d": 412}}' \
            | jq --exit-status '.assessed and (.degraded - ["features"] == [])'
      - if: failure()
        run: docker compose logs
