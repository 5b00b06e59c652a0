"""Packs programs, with the files that they need, to run without Bazel."""

def _pack_impl(ctx):
    runfiles = depset(transitive = [
        target[DefaultInfo].default_runfiles.files
        for target in ctx.attr.programs
    ])
    arguments = ctx.actions.args()
    for file in runfiles.to_list():
        arguments.add_all([file.path, file.short_path])
    arguments.add_all(["--", ctx.file.script, ctx.outputs.out])
    arguments.add_all(ctx.attr.arguments)
    ctx.actions.run(
        executable = ctx.file._stage,
        arguments = [arguments],
        inputs = depset([ctx.file.script] + ctx.files.srcs, transitive = [runfiles]),
        outputs = [ctx.outputs.out],
        mnemonic = "Pack",
        use_default_shell_env = True,
    )
    return DefaultInfo(runfiles = ctx.runfiles([ctx.outputs.out]))

pack = rule(
    doc = "Runs `script OUT ARGUMENTS...` with `STAGE/tree` holding the programs, stripped.",
    implementation = _pack_impl,
    attrs = {
        "arguments": attr.string_list(),
        "out": attr.output(mandatory = True),
        "programs": attr.label_list(doc = "They and their data keep their paths in `bazel-bin`."),
        "script": attr.label(allow_single_file = True, mandatory = True),
        "srcs": attr.label_list(allow_files = True, doc = "Other files that the script reads."),
        "_stage": attr.label(default = ":stage", allow_single_file = True),
    },
)
