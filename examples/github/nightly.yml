# A long search on four runners, merged into one result. Copy it to .github/workflows/.
# Set the repository variable HANDSIM_GIT to the git URL that you install handsim from.
name: handsim nightly
on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
permissions:
  contents: read
jobs:
  # Once, because `merge` refuses shards of different builds.
  build:
    runs-on: ubuntu-latest
    env:
      HANDSIM_GIT: ${{ vars.HANDSIM_GIT }}
    steps:
      - run: cargo install --locked --root . --git "${HANDSIM_GIT:?set this repository variable}" handsim
      - uses: actions/upload-artifact@v4
        with: { name: handsim, path: bin/handsim }

  shard:
    needs: build
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    env:
      SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
      NIGHT: ${{ github.run_number }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: { name: handsim, path: "${{ runner.temp }}" }
      - run: chmod +x "$RUNNER_TEMP/handsim" && echo "$RUNNER_TEMP" >> "$GITHUB_PATH"
      # Each night has a million seeds of its own.
      - run: handsim run . --seeds "$((NIGHT * 1000000))..$(((NIGHT + 1) * 1000000))" --shard "$SHARD"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with: { name: "shard-${{ matrix.shard }}", path: handsim-out }

  merge:
    needs: shard
    # A shard that finds a failure fails, and that is when the merged report matters.
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: { name: handsim, path: "${{ runner.temp }}" }
      - run: chmod +x "$RUNNER_TEMP/handsim" && echo "$RUNNER_TEMP" >> "$GITHUB_PATH"
      - uses: actions/download-artifact@v4
        with: { pattern: "shard-*", path: shards }
      - run: handsim merge shards/*
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with: { name: handsim-out, path: handsim-out }
