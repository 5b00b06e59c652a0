"""Packs programs into one archive that runs without Bazel."""

def _bundle_impl(ctx):
    output = ctx.actions.declare_file(ctx.label.name + ".tar.xz")
    programs = ctx.attr.suites + ctx.attr.benchmarks
    files = depset(transitive = [
        target[DefaultInfo].default_runfiles.files
        for target in programs
    ])

    arguments = ctx.actions.args()
    arguments.add_all([output, str(ctx.attr.max_mebibytes), ctx.file._runner])
    for targets in [ctx.attr.suites, ctx.attr.benchmarks]:
        arguments.add("\n".join([t[DefaultInfo].files_to_run.executable.short_path for t in targets]))
    for file in files.to_list():
        arguments.add_all([file.path, file.short_path])
    ctx.actions.run(
        executable = ctx.file._packer,
        arguments = [arguments],
        inputs = depset([ctx.file._runner], transitive = [files]),
        outputs = [output],
        mnemonic = "Bundle",
        use_default_shell_env = True,
    )
    return DefaultInfo(files = depset([output]))

bundle = rule(
    doc = "Holds the programs with their data, the shared libraries they need, and `run`.",
    implementation = _bundle_impl,
    attrs = {
        "benchmarks": attr.label_list(),
        "max_mebibytes": attr.int(mandatory = True, doc = "A larger archive fails the build."),
        "suites": attr.label_list(),
        "_packer": attr.label(default = ":pack", allow_single_file = True),
        "_runner": attr.label(default = ":run", allow_single_file = True),
    },
)
