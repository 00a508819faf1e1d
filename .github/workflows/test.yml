name: Test

on:
  pull_request:
  push:
    branches: [main]

permissions: {}

jobs:
  test:
    name: Lint and test
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          # The upgrade tests need the last release.
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.11"
      - name: Remove the image's Pulumi, so that the pinned one is installed
        run: sudo rm -f /usr/local/bin/pulumi*
      - run: make lint
      - run: make test
