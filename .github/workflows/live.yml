name: Live tests

on:
  schedule:
    - cron: 43 2 * * *
  workflow_dispatch:

permissions: {}

jobs:
  live:
    name: Live tests
    runs-on: ubuntu-24.04
    timeout-minutes: 150
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          # The upgrade tests need the last release.
          fetch-depth: 0
          persist-credentials: false
      - name: Check out the pods that Kubernetes labelled for the Pod Security Standards
        uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          repository: kubernetes/pod-security-admission
          ref: 8f84a87c7f617f64a4ddc1aea24aeeb7a2e07cb8
          path: build/pod-security-admission
          persist-credentials: false
      - name: Take the pods of one Kubernetes version
        working-directory: build/pod-security-admission/test/testdata
        run: |
          mkdir "$RUNNER_TEMP/pods"
          cp -r baseline/v1.35 "$RUNNER_TEMP/pods/baseline"
          cp -r restricted/v1.35 "$RUNNER_TEMP/pods/restricted"
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.11"
      - uses: actions/setup-go@b7ad1dad31e06c5925ef5d2fc7ad053ef454303e # v7.0.0
        with:
          go-version: "1.26"
          cache: false
      - name: Keep the built servers
        uses: actions/cache@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ~/.cache/eks-platform
          key: live-${{ hashFiles('tests/live/go/**', 'tests/live/tools.py') }}
          restore-keys: live-
      - name: Make room for the Go builds
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet
      - name: Remove the image's Pulumi, so that the pinned one is installed
        run: sudo rm -f /usr/local/bin/pulumi*
      - name: Allow the network namespaces that some tests make
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: make --keep-going test-live test-nightly
        env:
          POD_SECURITY_DIR: ${{ runner.temp }}/pods
