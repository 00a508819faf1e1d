name: Audit

on:
  schedule:
    - cron: 17 5 * * 1
  workflow_dispatch:

permissions: {}

jobs:
  audit:
    name: Ask OSV about the pins
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.11"
      - run: make audit
