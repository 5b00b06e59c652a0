# Tests Cruller on the simulator, and on GPUs where there are runners with them.
name: tests
on: [push, pull_request]

jobs:
  simulator:
    runs-on: ubuntu-latest
    container: debian:12
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          # In a container, `~` is not the same folder for an action and for Java.
          path: /cache
          key: bazel-${{ github.sha }}
          restore-keys: bazel-
      - run: tools/dev test --disk_cache=/cache

  # Self-hosted Debian 12 machines, labelled with the kind of their GPU. A missing GPU fails the job.
  gpu:
    # Pull requests from strangers must not run on your own machines.
    if: github.event_name == 'push'
    strategy:
      fail-fast: false
      matrix:
        device: [i915, cuda]
    runs-on: [self-hosted, "${{ matrix.device }}"]
    steps:
      - uses: actions/checkout@v4
      - run: tools/dev test --config=${{ matrix.device }}
