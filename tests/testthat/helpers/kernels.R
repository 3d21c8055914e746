# Runs a kernel that has no barriers as plain R, one thread after another.
# Returns its arguments as they end up.
in_plain_r <- function(fn, blocks, threads, arguments) {
  pad <- function(x) c(x, 1, 1)[1:3]
  sizes <- c(pad(threads), pad(blocks))
  places <- as.matrix(expand.grid(lapply(sizes, seq_len)))
  place <- NULL
  functions <- list(
    shared_array = numeric,
    thread_idx = function(axis = 1) place[[axis]],
    block_idx = function(axis = 1) place[[3 + axis]],
    block_dim = function(axis = 1) sizes[[axis]],
    grid_dim = function(axis = 1) sizes[[3 + axis]],
    global_idx = function(axis = 1) {
      (place[[3 + axis]] - 1) * sizes[[axis]] + place[[axis]]
    },
    grid_size = function(axis = 1) sizes[[axis]] * sizes[[3 + axis]],
    grid_stride = function(n, axis = 1) {
      first <- functions$global_idx(axis)
      if (first <= n) seq(first, n, functions$grid_size(axis))
    }
  )
  outer <- list2env(functions, parent = environment(fn))
  for (i in seq_len(nrow(places))) {
    place <- places[i, ]
    frame <- list2env(arguments, parent = outer)
    eval(body(fn), frame)
    arguments <- mget(names(arguments), frame)
  }
  arguments
}

# The kernel leaves its named arguments as plain R does. `code` is its body.
expect_kernel_as_in_r <- function(code, ..., device, blocks = 2, threads = 3,
                                  tolerance = 1e-14, bounds_check = TRUE) {
  arguments <- list(...)
  formals <- lapply(arguments, function(x) rlang::missing_arg())
  fn <- rlang::new_function(formals, rlang::enexpr(code), parent.frame())
  kernel <- cuda_kernel(fn, bounds_check, device)
  written <- do.call(kernel[blocks, threads], arguments)
  expect_equal(
    utils::modifyList(arguments, as.list(written)),
    in_plain_r(fn, blocks, threads, arguments),
    tolerance = tolerance, label = deparse1(body(fn), "\n")
  )
}

# A GPU gives a kernel's error at the next wait.
expect_failure_of <- function(code, pattern, class = "kernel", device = NULL) {
  error <- expect_error(class = paste0("rcudaenv_error_", class), {
    code
    if (!is.null(device)) cuda_sync(device)
  })
  expect_match(gsub("\\s+", " ", conditionMessage(error)), pattern)
}

local_device <- function(device, env = parent.frame()) {
  withr::local_options(rcudaenv.device = device, .local_envir = env)
}

adding_kernel <- cuda_kernel(function(x, y, out) {
  for (i in grid_stride(length(x))) out[i] <- x[i] + y[i]
})

# It takes about `steps` dependent operations to copy `from` to `to`.
slow_copy <- cuda_kernel(function(from, to, steps) {
  wait <- 1
  for (step in seq_len(steps)) wait <- sqrt(wait + step)
  for (i in grid_stride(length(to))) to[i] <- from[i] + (wait < 0)
})
