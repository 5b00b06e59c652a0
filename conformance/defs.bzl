"""Declares a black-box suite."""

load("//tools/build:cc.bzl", "cc_test")

def conformance_test(name, deps = [], data = [], args = [], **kwargs):
    """A `cc_test` on the harness, run against the driver that this workspace builds.

    `--test_arg=--driver=LIBRARY` runs it on another.
    """
    cc_test(
        name = name,
        args = ["--driver=$(rootpath //driver:libcruller.so)"] + args,
        data = ["//driver:libcruller.so"] + data,
        deps = ["//conformance/harness"] + deps,
        visibility = ["//visibility:public"],
        **kwargs
    )
