# Everything comes from Debian's packages; nothing is downloaded.
workspace(name = "cruller")

load("//third_party:repositories.bzl", "cruller_repositories")

cruller_repositories()
