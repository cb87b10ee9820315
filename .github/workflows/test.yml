# The checks on Linux, macOS and Windows. The tests of the agents' real CLIs are not here: see .ci/run.
name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  posix:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, macos-latest]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: scripts/test --fast
      - run: scripts/check-wheels
        if: runner.os == 'Linux'
      - run: scripts/check-package
        if: runner.os == 'Linux'

  windows:
    runs-on: windows-latest
    timeout-minutes: 40
    steps:
      - run: git config --global core.autocrlf false # the recorded conversations must keep their bytes
      - run: git config --global core.longpaths true
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: python -m pip install --requirement requirements-dev.txt --editable .
      - run: python -m pytest --quiet -m "not real" "@tests/platforms/windows.txt"
