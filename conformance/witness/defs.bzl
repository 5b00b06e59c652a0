"""Runs a conformance suite through the shim. Each macro returns what it declares, for a test_suite."""

INTEL_DRIVER = "/usr/lib/x86_64-linux-gnu/intel-opencl/libigdrcl.so"
SHIM = "//simulator:libi915_shim.so"

def _shim_test(name, suite, driver, env, slow, args = [], tags = []):
    native.sh_test(
        name = name,
        srcs = ["on_shim.sh"],
        args = ["$(rootpath %s)" % SHIM, driver, "$(rootpath %s)" % suite] + args,
        data = [SHIM, suite],
        env = env,
        tags = tags + (["manual"] if slow else []),
        timeout = "long" if slow else "moderate",
    )
    return name

def strict_tests(name, suite, slow = False):
    """Cruller's i915 device under the strict tier, as Kaby Lake and as Gemini Lake."""
    return [
        _shim_test(
            name = "%s_strict_%s_test" % (name, part),
            suite = suite,
            driver = "driver/libcruller.so",
            env = {
                # The interpreter tracks every read, and is the quicker for many small kernels.
                "CRULLER_SIM_ENGINE": "auto" if slow else "interpreter",
                "CRULLER_SIM_PCI_ID": pci_id,
                "CRULLER_SIM_STRICT": "1",
            },
            slow = slow,
        )
        for part, pci_id in [("kaby_lake", "0x5916"), ("gemini_lake", "0x3185")]
    ]

def intel_test(name, suite, filter, engine, slow = False):
    """Intel's driver. Where it is not installed, the test's report says that it was skipped."""
    return _shim_test(
        name = "%s_intel_%s_test" % (name, engine),
        suite = suite,
        driver = INTEL_DRIVER,
        env = {"CRULLER_SIM_ENGINE": engine},
        args = ["'--gtest_filter=%s'" % filter],
        slow = slow,
        tags = ["intel_driver"],
    )
