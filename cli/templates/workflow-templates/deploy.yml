name: Deploy

on:
  push:
    branches: [main]
  workflow_dispatch:
    inputs:
      stack:
        description: One stack. Leave it empty for all.
        type: string

permissions: {}

jobs:
  up:
    name: Deploy
    if: vars.STACKS && github.ref == 'refs/heads/main'
    strategy:
      # One at a time, so that a failure stops the stacks after it.
      max-parallel: 1
      matrix:
        stack: ${{ fromJSON(inputs.stack && format('[{0}]', toJSON(inputs.stack)) || vars.STACKS || '[]') }}
    permissions:
      contents: read
      id-token: write
    uses: ./.github/workflows/stack.yml
    with:
      stack: ${{ matrix.stack }}
      operation: up
    secrets: inherit
