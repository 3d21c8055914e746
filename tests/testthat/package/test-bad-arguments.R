skip_on_cran()

objects <- call_objects()
installed <- Filter(
  function(call) rlang::is_installed(as.character(call[[1]][[2]])),
  suggested_calls
)

# There are over 20,000 bad calls. Each argument gets every `stride`th value.
stride <- if (nzchar(Sys.getenv("RCUDAENV_ALL_VALUES"))) 1 else 24

# Values that can't be refused, by a pattern of the call.
exempt <- list(
  # These are long work, and no mistake.
  past_integers = "^cuda_launch\\(|\\[n = |^rep\\(",
  # R doesn't choose between two classes' methods for an operator.
  factor = "^v \\+ ", frame = "^v \\+ ",
  # R reads `deparse.level` before it dispatches.
  raw = "^[cr]bind\\(",
  # R's primitives evaluate this twice when they dispatch on an S4 object.
  symbol = "^([mv]\\[|`|c\\(|as.vector)"
)

local_sandbox <- function(env = parent.frame()) {
  withr::local_dir(withr::local_tempdir(.local_envir = env), env)
  withr::local_pdf(NULL, .local_envir = env)
  withr::local_output_sink(nullfile(), .local_envir = env)
  withr::local_seed(1, env)
  withr::local_options(
    .local_envir = env, rcudaenv.memory_limit = cuda_memory()$used + 1e9
  )
}

# A line for each of the `calls` that gives an error that isn't ours.
bare_errors <- function(calls) {
  local_quick_errors() # nolint: object_usage_linter.
  unlist(use.names = FALSE, lapply(calls, function(call) {
    tryCatch(
      {
        suppressWarnings(suppressMessages(eval(call, objects)))
        NULL
      },
      rcudaenv_error = function(error) NULL,
      error = function(error) {
        paste0(strtrim(deparse1(call), 120), ": ", conditionMessage(error))
      }
    )
  }))
}

expect_none <- function(lines) {
  expect(length(lines) == 0, paste(lines, collapse = "\n"))
}

test_that("the table's calls are correct, but for those that never are", {
  local_sandbox()
  for (call in c(working_calls, installed)) {
    expect_error(suppressWarnings(eval(call, objects)), NA)
  }
  for (call in refused_calls) {
    expect_error(eval(call, objects), class = "rcudaenv_error")
  }
})

test_that("the table has every export and method", {
  local_sandbox()
  calls <- c(working_calls, suggested_calls, refused_calls)
  called <- vapply(calls, called_name, "")
  exports <- getNamespaceExports("rcudaenv")
  exports <- exports[!startsWith(exports, ".__")]
  # Emptying the cache takes no argument, and would slow the other tests.
  expect_none(setdiff(exports, c(called, "cuda_cache_clear")))

  methods <- getNamespaceInfo("rcudaenv", "S3methods")
  # Only the package, what it saves and emmeans call these.
  own <- setdiff(names(asNamespace("rcudaenv")), exports)
  hidden <- c(own, "as.function", "emm_basis", "recover_data")
  is_inner <- methods[, 2] %in% c(
    "rcudaenv_indexed", "rcudaenv_scores", "rcudaenv_signature", "rcudaenv_wald"
  )
  methods <- methods[!methods[, 1] %in% hidden & !is_inner, ]
  is_group <- methods[, 1] %in% c("Math", "Ops", "Summary")
  expect_none(setdiff(
    paste0(methods[!is_group, 1], ".", methods[!is_group, 2]),
    c(unlist(lapply(calls, method_name, objects)), "[.cuda_kernel")
  ))

  for (name in c("ll", "env", "store")) {
    members <- names(Filter(is.function, unclass(objects[[name]])))
    expect_none(setdiff(paste0(name, "$", members), c(called, "store$add")))
  }
})

test_that("missing arguments and lost objects give our own errors", {
  local_sandbox()
  for (call in c(working_calls, installed)) {
    expect_none(bare_errors(with_losses(call, objects)))
  }
})

test_that("bad values give our own errors", {
  local_sandbox()
  values <- bad_values()
  turn <- 0
  for (call in c(working_calls, installed)) {
    if (endsWith(called_name(call), "$") || called_name(call) == "$<-") next
    is_exempt <- vapply(exempt, grepl, NA, deparse1(call))
    own <- values[setdiff(names(values), names(exempt)[is_exempt])]
    for (calls in with_bad_values(call, objects, own)) {
      turn <- turn + 1
      expect_none(bare_errors(calls[(seq_along(calls) + turn) %% stride == 0]))
    }
  }
})

test_that("an error names the argument, and keeps another package's reason", {
  local_sandbox()
  refusals <- alist(
    "`from` is missing" = cuda_copy(v), "`name` is missing" = env$pull(),
    "`digits` must be" = print(fit, digits = NA),
    "`parm` must be" = confint(fit, sum),
    "`dispersion` must be" = summary(glm, "a"),
    "`na.action` must be" = cuda_glm(y ~ z, data = rows, na.action = 1),
    "`config` must be" = cuda_env(spec, 2, emptyenv()),
    "`starts` must be" = cuda_mixture(1:9, 2, starts = 2^31),
    "`formula` can't be" = cuda_glm("y", data = rows),
    "`...` must be" = sum(v, "a"), "`trim` must be" = mean(v, NULL),
    "'probs' outside" = quantile(v, 2)
  )
  for (pattern in names(refusals)) {
    expect_argument_error(eval(refusals[[pattern]], objects), pattern)
  }
})

test_that("a Hessian that is too large is refused before it is allocated", {
  ll <- cuda_loglik(
    function(y, alpha) -(y - sum(alpha))^2,
    list(y = 1), list(alpha = numeric(3e5))
  )
  expect_error(ll$hessian(), "at most 5,000", class = "rcudaenv_error_compile")
})
