#!/usr/bin/env bash
# preload.sh LIBRARY PROGRAM [ARGUMENT...] runs a program with a library preloaded. A test's `env`
# would load it into Bazel's own scripts too, where a sanitized library lacks its run-time support.
LD_PRELOAD=$1 exec "${@:2}"
