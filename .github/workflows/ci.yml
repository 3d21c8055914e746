# The steps of .ci/run that need no CUDA toolkit. This workflow has not been run on GitHub, and the
# package has not been built on macOS or Windows.
name: CI

on: [push, pull_request]

permissions:
  contents: read

env:
  RCUDAENV_CUDA: "no"

jobs:
  # What roxygen2, Rcpp and the linters write depends on their versions, so those are Debian 12's.
  linux:
    runs-on: ubuntu-latest
    container: debian:12
    steps:
      - run: apt-get update && apt-get install -y ca-certificates git
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$PWD"
      - run: .ci/run check lint generated layers

  # .ci/run installs with apt, so here the actions install, and the steps are called one by one.
  others:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: r-lib/actions/setup-pandoc@v2
      - uses: r-lib/actions/setup-r@v2
        with:
          use-public-rspm: true
      - uses: r-lib/actions/setup-r-dependencies@v2
        with:
          dependencies: '"hard"'
          extra-packages: any::knitr, any::rmarkdown
      - run: tools/test
      - run: .ci/steps/check
      - run: .ci/steps/layers
