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
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 180
    container:
      image: debian:12
      # --init reaps the servers that tests leave behind; Chromium needs the shared memory.
      options: --init --shm-size 1g
    steps:
      # Without git, the checkout would be an archive.
      - run: apt-get update -qq && apt-get install -y -qq --no-install-recommends ca-certificates git
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/cache@v4
        with:
          path: ~/.cache
          key: debian-12-${{ github.sha }}
          restore-keys: debian-12-
      - run: .ci/run
