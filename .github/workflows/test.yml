name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt --no-self-update
      - run: rustup override set 1.95
      - run: cargo fmt --all --check
      - run: cargo clippy --locked --lib --bins -- -D warnings
      # Windows runs only the unit tests, because the other tests use shell scripts as agents.
      - if: runner.os == 'Windows'
        run: cargo test --locked --lib
      - if: runner.os != 'Windows'
        run: cargo test --locked
      - if: runner.os != 'Windows'
        run: cargo test --locked --test exhaustive
      - run: cargo run --locked -- demo

  pages:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal --no-self-update && rustup override set 1.95
      - run: .ci/web/run lint
      - run: CHROMIUM=$(command -v google-chrome) .ci/web/run browser
