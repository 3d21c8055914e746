# Random programs whose helpers are called so often that they are compiled once.
# They run on the data of helpers/programs.R.

# nolint start: object_usage_linter.

function_program <- function(seed) {
  withr::local_seed(seed)
  helpers <- lapply(1:5, function(level) {
    below <- as.name(paste0("f", level - 1))
    bquote(.(as.name(paste0("f", level))) <- function(u, w, v) {
      first <- sin(.(below)(u, w, v)[1]) / 3
      if (.(random_test(0, list()))) w <- sin(.(below)(w, first, rev(v))[1]) / 3
      first + w + sin(.(below)(first, u, v * first)[1]) / 3
    })
  })
  bquote(splice = TRUE, {
    f0 <- function(u, w, v) {
      .(random_block(1, list()))
      u + w * sum(v)
    }
    ..(helpers)
    f5(a, x, z * b)
  })
}

expect_function_program <- function(seed, device) {
  expect_derivatives(
    list(function_program(seed)), program_data, program_par, device,
    order = 1L
  )
}
# nolint end
