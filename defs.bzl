"""Cruller's rules for other workspaces. docs/bazel.md describes them."""

load("//kernels:defs.bzl", _cl_program = "cl_program")
load("//support:embed.bzl", _cc_embed = "cc_embed")

cl_program = _cl_program
cc_embed = _cc_embed

def opencl_test(name, device = "sim", check = False, data = [], deps = [], env = {}, **kwargs):
    """A `cc_test` that is linked with the ICD loader, and whose only driver is Cruller.

    Args:
      name: the test.
      device: `sim`, `i915` or `cuda`.
      check: whether a stray access, a race, an undefined value or a misused barrier fails its
        command, on the simulator.
      data: as in `cc_test`.
      deps: as in `cc_test`.
      env: as in `cc_test`.
      **kwargs: passed to `cc_test`.
    """
    driver = str(Label("//driver:libcruller.so"))
    settings = {
        "CRULLER_BUILD_OPTIONS": "-g -cruller-check" if check else "",
        "CRULLER_CACHE_MIB": "0",
        "CRULLER_CHECK": "1" if check else "0",
        "CRULLER_DEVICES": device,
        "OCL_ICD_VENDORS": "$(rootpath %s)" % driver,
    }
    native.cc_test(
        name = name,
        data = data + [driver],
        deps = deps + [str(Label("//third_party:opencl_loader"))],
        env = dict(settings, **env),
        **kwargs
    )
