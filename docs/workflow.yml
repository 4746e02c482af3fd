# Holds your shipper to a baseline. Copy this file to .github/workflows/shipwreck.yml in your
# repository, and change the three places that are marked.
name: shipwreck

on:
  pull_request:
  push:
    branches: [main]
  # Start it by hand with update to make the baseline on the kind of machine that checks it.
  # Then commit the file from the run's artifact.
  workflow_dispatch:
    inputs:
      update:
        description: Write the baseline
        type: boolean

permissions:
  contents: read

env:
  # Change: a fixed version, since a newer one has more scenarios than your baseline.
  SHIPWRECK_VERSION: latest
  # Change: your manifest.
  MANIFEST: shipwreck.yaml

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 300
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version: stable
          cache: false
      - name: Install shipwreck
        run: |
          go install "github.com/shipwreck/shipwreck/cmd/shipwreck@$SHIPWRECK_VERSION"
          sudo apt-get update
          sudo apt-get install -y fuse3
          # Ubuntu otherwise keeps an ordinary user from isolating a pipeline.
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      # Change: whatever puts your shipper on PATH.
      - name: Install the shipper
        run: sudo apt-get install -y rsyslog rsyslog-elasticsearch logrotate
      - name: Run the gate
        id: gate
        if: ${{ !inputs.update }}
        run: shipwreck run --subject "$MANIFEST" --baseline shipwreck.baseline --out out
      - name: Write the baseline
        if: ${{ inputs.update }}
        run: shipwreck run --subject "$MANIFEST" --baseline shipwreck.baseline --update --count 5 --out out
      - name: Show the summary
        if: ${{ !cancelled() && hashFiles('out/summary.md') != '' }}
        env:
          OUTCOME: ${{ steps.gate.outcome }}
        run: |
          echo "The gate's step: **$OUTCOME**. Its log says what changed. Below is all that goes wrong, known or new." >>"$GITHUB_STEP_SUMMARY"
          cat out/summary.md >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: shipwreck
          path: |
            out
            shipwreck.baseline
