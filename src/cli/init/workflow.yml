# Plays every scenario and saved failure at the top of the repository.
# Set the repository variable HANDSIM_GIT to the git URL that you install handsim from, and HANDSIM_REV to a commit of it.
name: handsim
on: [push, pull_request]
permissions:
  contents: read
jobs:
  simulate:
    runs-on: ubuntu-latest
    env:
      HANDSIM_GIT: ${{ vars.HANDSIM_GIT }}
      HANDSIM_REV: ${{ vars.HANDSIM_REV }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          path: ~/handsim
          key: handsim-${{ vars.HANDSIM_REV }}
      # It builds only when the cache does not have that commit.
      - run: cargo install --locked --root ~/handsim --git "${HANDSIM_GIT:?set this repository variable}" --rev "${HANDSIM_REV:?and this one}" handsim
      - run: echo ~/handsim/bin >> "$GITHUB_PATH"
      - run: handsim check --strict .
      - run: handsim run .
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: handsim-out
          path: handsim-out
