# These read the IR's text form, to see what results can't show: where the work
# is done, and how often.

# The lines of the IR after `pass`, for each program that `code` compiles.
ir_after <- function(pass, code) {
  withr::local_envvar(RCUDAENV_PRINT_IR = pass)
  trimws(utils::capture.output(invisible(code)))
}

# The lines between `title {` and the start of the next section.
section <- function(lines, title) {
  starts <- grep("^(hoisted \\w+|likelihood|map|kernel|phase) \\{$", lines)
  start <- match(paste(title, "{"), lines)
  lines[start:(c(starts[starts > start], length(lines) + 1)[1] - 1)]
}

count_of <- function(pattern, lines) sum(grepl(pattern, lines, fixed = TRUE))

# One model with three parts, since each model takes a kernel.
ll <- cuda_loglik(
  function(y, g, a, b, u) {
    state <- y
    for (i in 1:100) state <- state * b
    sin(y * exp(a)) + 2 * sin(y * exp(a)) + state + u[g] + lgamma(y + 1)
  },
  list(y = c(0.5, 1.5), g = c(3L, 40L)),
  list(a = 0.1, b = 0.9, u = numeric(40)),
  device = "cpu"
)

test_that("a likelihood goes through the passes in order", {
  passes <- function(...) {
    sub("# after ", "", grep("^#", ir_after("1", ll$code(...)), value = TRUE))
  }
  expect_equal(passes(0), c(
    "lower", "apply_weights", "find_predictors", "hoist", "differentiate",
    "assign_sinks"
  ))
  expect_equal(passes(2), c(
    "lower", "apply_weights", "find_predictors", "hoist",
    "differentiate_hoisted", "differentiate", "find_tiles",
    "find_looped_products", "assign_sinks"
  ))
})

test_that("`$code(\"ir\")` shows the IR after the last pass", {
  lines <- function(code) trimws(strsplit(unclass(code), "\n")[[1]])
  expect_s3_class(ll$code("ir"), "cuda_code")
  expect_equal(lines(ll$code("ir")), ir_after("assign_sinks", ll$code())[-1])
  expect_equal(
    lines(ll$code("ir", order = 2, exact = TRUE)),
    ir_after("assign_sinks", ll$code(2, TRUE))[-1]
  )
})

test_that("equal expressions are computed once", {
  lines <- ir_after("lower", ll$code())
  expect_equal(count_of("= sin(", lines), 1)
  expect_equal(count_of("= column<y>(", lines), 1)
})

test_that("work on the parameters alone is hoisted out of the rows", {
  expect_equal(count_of("exp($a)", ir_after("lower", ll$code())), 1)

  lines <- ir_after("hoist", ll$code())
  expect_equal(
    section(lines, "hoisted values"),
    c("hoisted values {", "x1 = exp($a)", "$hoisted0 = x1", "}")
  )
  expect_equal(count_of("$a", section(lines, "likelihood")), 0)
  expect_equal(count_of("$hoisted0", section(lines, "likelihood")), 1)
})

test_that("a row is differentiated in its inputs, and the host does the rest", {
  lines <- ir_after("differentiate", ll$code(1))
  row <- section(lines, "likelihood")
  expect_equal(count_of("= cos(", row), 1)
  expect_equal(count_of("gradient[$hoisted0] +=", row), 1)
  expect_equal(count_of("gradient[$a]", row), 0)
  host <- section(lines, "hoisted gradient")
  expect_equal(count_of("seed<$hoisted0>", host), 1)
  # lgamma(y + 1) depends on no parameter.
  expect_equal(count_of("psigamma", row), 0)
})

test_that("a loop carries a tangent only when derivatives are wanted", {
  value <- ir_after("differentiate", ll$code(0))
  gradient <- ir_after("differentiate", ll$code(1))
  expect_equal(count_of("= variable(", value), 1)
  expect_equal(count_of("= variable(", gradient), 2)
  expect_equal(count_of("below 100.0 {", gradient), 1)
})

test_that("a derivative in a slot from the data is summed by key", {
  lines <- ir_after("assign_sinks", ll$code(1))
  expect_equal(count_of("lookup<$u[1] .. $u[40]>", lines), 1)
  expect_equal(count_of("gradient[key0] += tile[0]", lines), 1)
  expect_match(lines[endsWith(lines, "# gradient[$b]")], "^output")
})

test_that("a regression's Hessian is one matrix product", {
  regression <- cuda_loglik(
    function(x, beta) -exp(sum(x * beta)), list(x = diag(40)),
    list(beta = numeric(40)),
    device = "cpu"
  )
  lines <- ir_after("assign_sinks", regression$code(2))
  expect_equal(count_of("half_hessian[$predictor0, $predictor0] +=", lines), 1)
  expect_equal(count_of("loop", lines), 0)
})

test_that("the text is the same each time, and printing changes nothing", {
  plain <- ll$code(2, exact = TRUE)
  first <- ir_after("1", printed <- ll$code(2, exact = TRUE))
  expect_identical(ir_after("1", ll$code(2, exact = TRUE)), first)
  expect_identical(printed, plain)
  expect_length(ir_after("", ll$code()), 0)
})

test_that("a map's functions are printed", {
  lines <- ir_after("write_outputs", cuda_map(
    function(x) pgamma(x, 2), cuda_array(c(0.5, 1), device = "cpu")
  ))
  expect_equal(lines[2], "map {")
  expect_match(lines, "^function f1\\(m\\d+, x\\d+", all = FALSE)
  expect_match(lines, "^return x\\d+", all = FALSE)
})

test_on_devices("a loop that is copied keeps its operations on floats", {
  w <- seq(0.1, 4, length.out = 40)
  fn <- function(x) log(sum(exp(sin(x * w))))
  x <- cuda_array(c(1, 2), type = "float", device = device)
  expect_equal(as.vector(cuda_map(fn, x)), c(fn(1), fn(2)), tolerance = 1e-6)
})

test_that("a kernel's statements are printed in order", {
  kernel <- cuda_kernel(function(x, n) {
    for (i in seq_len(n)) x[i] <- x[i] + 1
    sync_threads()
  })
  x <- cuda_array(c(1, 2), device = "cpu")
  lines <- ir_after("lower", kernel[1, 1](x, 2L))
  steps <- regmatches(lines, regexpr("^loop|load<x>|store<x>|^barrier", lines))
  expect_equal(steps, c("loop", "load<x>", "store<x>", "barrier"))
  expect_equal(as.vector(x), c(2, 3))
})

test_that("the verifier names the pass, the node and the fault", {
  expect_equal(Sys.getenv("RCUDAENV_VERIFY_IR"), "1")
  expect_no_error(cpp_verify_ir("none"))
  faults <- c(
    arity = "real exp(real column, real column), has the wrong number",
    operand = "real add(real column, mask less), has an operand of the wrong",
    input = "real input, reads an input that doesn't exist",
    escape = "is used outside a loop or function whose variables it reads",
    initial = "real variable, starts from a value of its own loop",
    "next" = "real variable, has an initial or next value of another type",
    free = "is read by a loop, but isn't an operand of its results",
    table = "real lookup(index counter), can read outside its table",
    statement = "isn't among the statements",
    host = "reads a row, but the host computes it",
    hoisting = "real exp(real input), depends on the parameters alone",
    contribution = "is a slot outside its range",
    sink = "index counter, is a slot outside its sink"
  )
  for (fault in names(faults)) {
    error <- expect_error(cpp_verify_ir(fault), faults[[fault]], fixed = TRUE)
    expect_match(conditionMessage(error), "after `testing`: node [0-9]+, ")
  }
})

test_that("the costly side of a branch is skipped, with its derivative", {
  fn <- function(y, a) if (y > 1) sinh(a * y) else if (y > 0) a * y else 0
  ll <- cuda_loglik(fn, list(y = 0:2), c(a = 0.7), device = "cpu")
  expect_equal(ll$gradient(), c(a = 1 + 2 * cosh(1.4)))
  lines <- section(ir_after("assign_sinks", ll$code(1)), "likelihood")
  depth <- cumsum(grepl("^(if|unless) ", lines) - (lines == "}"))
  expect_identical(depth[grep("sinh|cosh", lines)] > 0, c(TRUE, TRUE))
  expect_identical(unique(depth[grep("select", lines)]), 0L)
})

test_on_devices("a branch may depend on the parameters alone", {
  fn <- function(y, a, b) {
    first <- if (a > 0 && b > 0) sinh(a * y) else 0
    first + if (!(a <= 0 || b > 1)) cosh(b * y) else 0
  }
  ll <- cuda_loglik(fn, list(y = 1), c(a = 1, b = 0.5), device = device)
  expect_equal(ll$gradient(), c(a = cosh(1), b = sinh(0.5)))
  expect_equal(ll$gradient(c(1, 2)), c(a = cosh(1), b = 0))
})

test_that("a loop changes an array in place", {
  fn <- function(y, a) {
    h <- y * 1:99
    for (t in 2:99) if (y < t) h[t] <- a * sin(h[t - 1])
    h[y]
  }
  ll <- cuda_loglik(fn, list(y = 50), c(a = 0.7), device = "cpu")
  lines <- section(ir_after("assign_sinks", ll$code()), "likelihood")
  buffers <- regmatches(lines, regexpr("\\ba[0-9]+\\[", lines))
  expect_equal(unique(buffers), "a0[")
  expect_equal(count_of("[:", lines), 0)
})
