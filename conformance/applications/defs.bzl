"""Declares the test of an installed application."""

def application_test(name, script, args = [], data = [], timeout = "moderate", env = {}):
    """Runs `script` with the simulator as the only device. Returns the name, for a test_suite."""
    native.sh_test(
        name = name,
        srcs = ["on_simulator.sh"],
        args = ["$(rootpath //driver:libcruller.so)", "$(rootpath %s)" % script] + args,
        data = [script, "//driver:libcruller.so"] + data,
        env = env,
        tags = ["manual"],
        timeout = timeout,
    )
    return name
