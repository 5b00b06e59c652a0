"""Runs a conformance suite through the shim."""

SHIM = "//simulator:libi915_shim.so"

PARTS = {
    "broadwell": "0x1616",
    "cherry_view": "0x22b0",
    "gemini_lake": "0x3185",
    "ice_lake": "0x8a52",
    "jasper_lake": "0x4e61",
    "kaby_lake": "0x5916",
}

# What on_shim.sh needs for each driver.
DRIVER_FILES = {
    "cruller": ["//driver:libcruller.so"],
    "intel": ["known_failures/intel.txt", "@installed//:intel_driver"],
    "rusticl": ["known_failures/rusticl.txt", ":libclc_in_root.so", "@installed//:rusticl"],
}

def shim_test(name, suite, driver, part, engine, slow):
    """Cruller runs in the strict tier, and the witnesses in the first. Returns the test's name."""
    name = "_".join([name, driver, part, engine, "test"])
    native.sh_test(
        name = name,
        srcs = ["on_shim.sh"],
        args = [driver, "$(rootpath %s)" % suite],
        data = [SHIM, suite] + DRIVER_FILES[driver],
        env = {
            "CRULLER_SIM_ENGINE": engine,
            "CRULLER_SIM_PCI_ID": PARTS[part],
            "CRULLER_SIM_STRICT": "1" if driver == "cruller" else "0",
        },
        tags = (["manual"] if slow else []) + {
            "cruller": [],
            "intel": ["intel_driver"],
            "rusticl": ["unsanitized"],
        }[driver],
        timeout = "eternal" if slow else "long",
    )
    return name
