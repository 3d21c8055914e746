# Graphs: capturing work, adding nodes by hand, and launching.

#' Record work once, and replay it
#'
#' Each launch costs microseconds of R's time, which is more than a small kernel
#' takes. A graph is a whole series of them, which `cuda_launch()` starts at the
#' cost of one. `vignette("streams")` is an introduction.
#'
#' `cuda_capture()` runs the R code in `expr`, but records its kernels, array
#' operators, products, draws and copies instead of running them. Another stream
#' becomes part of the capture when it waits for an event that was recorded in
#' it. By the end, the first stream must have waited for all the others' work.
#'
#' `cuda_graph()` is empty. `cuda_node()` adds all that `expr` does to it as one
#' node, which runs `after` others. Nodes also follow the earlier ones that they
#' meet in an array, as streams do.
#'
#' @section What a replay sees:
#' * The same arrays, with their contents at that time. So give it new input
#'   with [cuda_copy()]: `x <- value` and `x[i] <- value` both make a new array.
#'   One that `expr` makes is filled anew at each replay, and has no values
#'   before the first.
#' * R's numbers and vectors as they were in the capture.
#' * New random numbers, which [set.seed()] governs. Each `cuda_launch()` takes
#'   one seed, whatever `times` is.
#'
#' A graph keeps its kernels, and the memory of its arrays and temporaries,
#' until it is freed or collected. It needs none of its streams. It can't be
#' saved.
#'
#' What fails in a replay, or overflows, is reported as for a [cuda_kernel()].
#'
#' @section What can't be captured:
#' Whatever waits for the device is an error of class `rcudaenv_error_capture`:
#' copying to R, `sum()` and other summaries, a subscript that is an array,
#' `pmin()` and `pmax()`, converting with [cuda_array()], a module's variables,
#' solvers, likelihoods and [cuda_sync()]. After any error, the capture is
#' dropped, and its streams can be used as before.
#'
#' @param expr Code.
#' @param stream A [cuda_stream()]. The default is the current one.
#' @param mode What becomes of work on streams and devices that aren't part of
#'   the capture. With `"global"` and `"thread_local"`, which are the same since
#'   R has one thread, it is an error. With `"relaxed"` it runs as usual.
#' @param graph A `cuda_graph`.
#' @param times How many times to replay it, one after another.
#' @param device The default is the device of its first work.
#' @param after A node of this graph, or a list of them.
#' @returns `cuda_capture()` and `cuda_graph()` return a `cuda_graph`.
#'   `cuda_node()` returns the node and `cuda_launch()` returns `graph`,
#'   invisibly, without waiting.
#' @seealso [cuda_dot()], to see a graph.
#' @examples
#' x <- cuda_array(c(1, 10, 100))
#' guess <- cuda_clone(x)
#' newton <- cuda_capture(cuda_copy(guess, (guess + x / guess) / 2))
#' newton
#' cuda_launch(newton, times = 10)
#' guess
#'
#' graph <- cuda_graph()
#' root <- cuda_node(graph, y <- sqrt(x))
#' square <- cuda_node(graph, z <- x * x)
#' cuda_node(graph, both <- y + z, after = list(root, square))
#' cuda_launch(graph)
#' both
#' @export
cuda_capture <- function(expr, stream = NULL,
                         mode = c("global", "thread_local", "relaxed")) {
  check_required(expr)
  mode <- check_choice(mode, c("global", "thread_local", "relaxed"), "mode")
  graph <- cuda_graph(if (!is.null(stream)) stream_device(stream))
  capture <- function() record_into(graph, expr, mode == "relaxed")
  count <- if (is.null(stream)) capture() else with_stream(stream, capture())
  if (count == 0 && (is.function(expr) || is.language(expr))) {
    abort_must_be(expr, "expr", "the code itself")
  }
  graph
}

#' @rdname cuda_capture
#' @export
cuda_launch <- function(graph, stream = NULL, times = 1) {
  check_class(graph, "cuda_graph", "graph")
  if (!is.null(stream)) check_class(stream, "cuda_stream", "stream")
  if (!is_count(times) || times > 2^52) {
    abort_must_be(times, "times", "a whole number from 0 up")
  }
  cpp_launch_graph(graph, stream, times)
  invisible(graph)
}

#' @rdname cuda_capture
#' @export
cuda_graph <- function(device = NULL) {
  pointer <- cpp_new_graph(resolve_device(device), is.null(device))
  new_handle("cuda_graph", pointer)
}

#' @rdname cuda_capture
#' @export
cuda_node <- function(graph, expr, after = NULL) {
  check_required(expr)
  check_class(graph, "cuda_graph", "graph")
  if (inherits(after, "cuda_node")) after <- list(after)
  is_own <- function(node) {
    inherits(node, "cuda_node") && identical(node$graph, graph)
  }
  if (!all(vapply(after, is_own, NA))) {
    abort_argument("{.arg after} must be a node of {.arg graph}, or a list of
                    them.")
  }
  label <- node_label(substitute(expr))
  earlier <- vapply(after, `[[`, 0, "number")
  number <- record_into(graph, expr, FALSE, label, earlier)
  node <- list(graph = graph, number = number, label = label)
  invisible(structure(node, class = "cuda_node"))
}

#' @export
c.cuda_node <- function(...) {
  as_list <- function(x) if (inherits(x, "cuda_node")) list(x) else x
  do.call(c, lapply(list(...), as_list))
}

record_into <- function(graph, expr, is_relaxed, label = "", after = double()) {
  is_open <- FALSE
  on.exit(if (is_open) cpp_drop_capture())
  suspendInterrupts({
    cpp_begin_capture(graph, is_relaxed)
    is_open <- TRUE
  })
  expr
  cpp_end_capture(graph, label, after)
}

node_label <- function(code) {
  text <- paste(trimws(deparse(code, nlines = 4)), collapse = " ")
  enc2utf8(if (nchar(text) > 40) paste0(substr(text, 1, 37), "...") else text)
}
