#' Time work on a device
#'
#' [system.time()] misleads with a GPU: a call returns before its work is done,
#' and the first one also compiles kernels and opens libraries. `cuda_time()`
#' runs `expr` once without timing it. Then it times each of `times` runs, from
#' when every GPU in use is idle until they are idle again.
#'
#' @param expr Code, which is evaluated `times + 1` times where it is written.
#' @param times How many runs to time.
#' @returns The median time, in seconds.
#' @examples
#' x <- cuda_runif(c(200, 200))
#' cuda_time(x %*% x, times = 5)
#' @export
cuda_time <- function(expr, times = 10) {
  check_required(expr)
  check_size(times, "times", 1e8)
  code <- rlang::enquo0(expr)
  env <- rlang::quo_get_env(code)
  code <- rlang::quo_get_expr(code)
  if (is.name(code)) {
    abort_argument(
      "{.arg expr} must be the code to time. Reading the variable
       {.code {as.character(code)}} again would do no work."
    )
  }
  eval(code, env)
  stats::median(vapply(seq_len(times), FUN.VALUE = numeric(1), function(run) {
    start <- cpp_settled_time()
    eval(code, env)
    cpp_settled_time() - start
  }))
}
