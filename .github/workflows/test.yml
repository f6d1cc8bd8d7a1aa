# Tests and builds on Linux, macOS and Windows. It has not been run yet.
name: test
on: [push, pull_request]
permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.system }}
    defaults:
      run:
        shell: bash
    steps:
      # The recorded files are compared byte for byte.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: cargo test --all-features
      - run: cargo build --release --package mapfuse-c
      - run: pip install --requirement python/requirements-dev.txt
      - if: runner.os == 'Linux'
        run: scripts/build-wheels "$(uname -m)"
      - if: runner.os != 'Linux'
        run: |
          python scripts/notices.py >python/NOTICES.txt
          maturin build --release --strip --manifest-path python/Cargo.toml --out dist
        env:
          PYTHONUTF8: "1"
      - run: pip install dist/*.whl && pytest python/tests
        env:
          PYTHONUTF8: "1"
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.system }}
          path: dist/*.whl
