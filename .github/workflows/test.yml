name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: test-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version-file: .python-version
      - name: Install a Chinese font
        run: sudo apt-get update -qq && sudo apt-get install -qq fonts-wqy-microhei
      - run: .ci/run

  # These jobs have not run yet. The Makefile and much of the suite need Linux, so they run a part of it.
  platforms:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    env:
      LEGAL_LT_NO_MPS: "1" # a runner is a virtual machine, whose GPU cannot be relied on
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version-file: .python-version
          cache: pip
          cache-dependency-path: settings.ini
      - run: pip install -e . pytest
      - run: legal-lt tag legal_lt/assets/sample/judgment.txt --model divorce --out cases.xlsx
      - run: legal-lt train sample/train --epochs 2 --out my-model
      - run: legal-lt evaluate sample/test --model my-model
      - run: python -m pytest tests/test_platforms.py tests/models/test_hub.py tests/test_released.py
