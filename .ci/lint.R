# Lints the named R files, and fails if there is any lint.

# What the tests and the benchmarks find defined when they run.
library(testthat)
library(rcudaenv)
package <- asNamespace("rcudaenv")
for (env in list(package, parent.env(package))) {
  attach(as.list(env), name = "inner", warn.conflicts = FALSE)
}
invisible(source_dir("tests/testthat/helpers", env = globalenv(), wrap = FALSE))
for (name in c("timing", "likelihoods", "env-peers")) {
  source(sprintf("bench/%s.R", name))
}

lints <- do.call(c, lapply(commandArgs(TRUE), lintr::lint))
for (lint in lints) print(lint)
quit(status = length(lints) > 0)
