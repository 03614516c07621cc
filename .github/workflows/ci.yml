name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
    - uses: actions/checkout@v4
    - uses: actions/setup-go@v5
      with: {go-version: "1.26", cache-dependency-path: "**/go.sum"}
    - uses: actions/cache@v4
      with:
        path: ~/.cache/poolpatch
        key: tools-${{ hashFiles('hack/tool', 'tools/*/go.mod') }}
    - run: .ci/run
  kind:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
    - uses: actions/checkout@v4
    - uses: actions/setup-go@v5
      with: {go-version: "1.26", cache-dependency-path: "**/go.sum"}
    - run: make test-kind
