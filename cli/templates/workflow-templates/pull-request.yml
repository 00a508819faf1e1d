name: Pull request

on: pull_request

permissions: {}

concurrency:
  group: pull-request-${{ github.ref }}
  cancel-in-progress: true

jobs:
  offline:
    name: Offline preview
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          # The checkout is the merge commit, whose first parent is the base.
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.11"
      - name: Remove the image's Pulumi, so that the pinned one is installed
        run: sudo rm -f /usr/local/bin/pulumi*
      - run: make setup
      - name: Preview every stack against the base
        run: bash .github/workflows/scripts/preview-offline.sh HEAD^1 "$RUNNER_TEMP/reports"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: reports
          path: ${{ runner.temp }}/reports
          overwrite: true
          retention-days: 7

  # The only job that can write, so it runs no code of the pull request. The token of a fork or of
  # Dependabot cannot comment; their report is the job summary.
  comment:
    name: Comment
    needs: offline
    if: >-
      !cancelled()
      && github.event.pull_request.head.repo.full_name == github.repository
      && github.actor != 'dependabot[bot]'
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    permissions:
      pull-requests: write
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: reports
      - name: Keep one comment per stack
        shell: bash
        env:
          GH_TOKEN: ${{ github.token }}
          ISSUES: repos/${{ github.repository }}/issues
          NUMBER: ${{ github.event.number }}
        run: |
          for report in *.md; do
            export MARKER="<!-- eks-platform: $report -->"
            ids=$(gh api --paginate "$ISSUES/$NUMBER/comments" --jq '.[]
              | select(.user.login == "github-actions[bot]" and (.body | startswith(env.MARKER))) | .id')
            if [ -n "$ids" ]; then
              request=(--method PATCH "$ISSUES/comments/${ids%%$'\n'*}")
            else
              request=(--method POST "$ISSUES/$NUMBER/comments")
            fi
            { printf '%s\n\n' "$MARKER"; cat -- "$report"; } | gh api --silent "${request[@]}" --field body=@-
          done

  preview:
    name: Preview
    needs: offline
    if: >-
      vars.PREVIEW_STACKS
      && github.event.pull_request.head.repo.full_name == github.repository
      && github.actor != 'dependabot[bot]'
    strategy:
      fail-fast: false
      matrix:
        stack: ${{ fromJSON(vars.PREVIEW_STACKS || '[]') }}
    permissions:
      contents: read
      id-token: write
    uses: ./.github/workflows/stack.yml
    with:
      stack: ${{ matrix.stack }}
      operation: preview
    secrets: inherit
