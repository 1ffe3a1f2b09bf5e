name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt && rustup default 1.95
      - run: bash .ci/run

  cross:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: bash .ci/cross

  windows:
    runs-on: windows-latest
    env:
      # The TLS library then needs no assembler.
      AWS_LC_SYS_PREBUILT_NASM: "1"
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: cargo test --locked --no-fail-fast

  binary:
    if: github.event_name == 'push'
    strategy:
      fail-fast: false
      matrix:
        # The older Ubuntu gives a binary that runs on older versions of glibc.
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: cargo build --release --locked
      # An archive keeps the binary's mode, which an artifact alone would lose.
      - run: tar -czf dsanchor.tar.gz LICENSE NOTICE -C target/release dsanchor
      - uses: actions/upload-artifact@v4
        with:
          name: dsanchor-${{ runner.os }}-${{ runner.arch }}
          path: dsanchor.tar.gz
