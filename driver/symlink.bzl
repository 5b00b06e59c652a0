"""Shows a program in another package's output folder, without a second copy of it."""

def _symlink_impl(ctx):
    link = ctx.actions.declare_file(ctx.label.name)
    ctx.actions.symlink(output = link, target_file = ctx.executable.program, is_executable = True)
    return [DefaultInfo(files = depset([link]), runfiles = ctx.runfiles([link]))]

symlink = rule(
    implementation = _symlink_impl,
    attrs = {"program": attr.label(executable = True, cfg = "target", mandatory = True)},
)
