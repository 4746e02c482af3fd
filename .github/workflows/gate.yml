# Runs the catalogue in four shards, and holds the merged results to .ci/baseline.
name: gate

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  shard:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        shard: [0, 1, 2, 3]
    env:
      SHARD: ${{ strategy.job-index }}/${{ strategy.job-total }}
      OUT: results/${{ matrix.shard }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: go install ./cmd/shipwreck
      # Only bad usage, status 2, ends the job. The gate judges the rest.
      - name: The reference
        run: shipwreck run --states 300 --shard "$SHARD" --out "$OUT-reference" || [ $? -ne 2 ]
      - name: Subjects with known failures
        run: .ci/known-failures shipwreck --shard "$SHARD" --out "$OUT-known"
      - uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          path: results
          overwrite: true

  gate:
    needs: shard
    # A skipped job counts as passed, so this one runs even if a shard is lost.
    if: always()
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: go install ./cmd/shipwreck
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: results
          merge-multiple: true
      - name: Merge the shards
        run: |
          shipwreck report results/* --out out || [ $? -ne 2 ]
          cat out/summary.md >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        with:
          name: report
          path: out
          overwrite: true
      - run: shipwreck gate --baseline .ci/baseline out
