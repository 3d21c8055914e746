# Graphs: capturing work, adding nodes by hand, and launching.

#' Record work once, and replay it
#'
#' Launching a kernel costs a few microseconds of R's time, which is longer than
#' a small kernel takes to run. A *graph* is a recorded series of launches, and
#' `cuda_launch()` starts the whole series for the cost of one launch. See
#' `vignette("streams")` for an introduction.
#'
#' `cuda_capture()` evaluates `expr`, but records its kernels, array operators,
#' matrix products, random draws and copies in a graph instead of running them.
#' Another stream joins the capture when it waits for an event that was recorded
#' during the capture. Before `expr` ends, the first stream must wait for the
#' work of all the streams that joined.
#'
#' To build a graph by hand, start with the empty one from `cuda_graph()`. Each
#' call of `cuda_node()` adds all the work of its `expr` as one node, which runs
#' after the nodes listed in `after`. A node also waits for earlier nodes that
#' write an array that it reads, or use an array that it writes, just as work on
#' different streams does.
#'
#' @section What a replay sees:
#' * It uses the same arrays as the capture did, with the contents that they
#'   have at the time of the replay. To give it new input, overwrite those
#'   arrays with [cuda_copy()], because `x <- value` and `x[i] <- value` both
#'   make a new array.
#' * An array that `expr` creates is filled again by each replay, and has no
#'   values before the first one.
#' * Ordinary R numbers and vectors keep the values that they had during the
#'   capture.
#' * It draws new random numbers, which you can reproduce with [set.seed()].
#'   Each call of `cuda_launch()` takes one seed from R's generator, whatever
#'   the value of `times`.
#'
#' A graph holds on to its kernels, and to the memory of its arrays and
#' temporary results, until it is freed or garbage collected. It doesn't need
#' the streams that it was captured on. It can't be saved.
#'
#' A failure or an integer overflow during a replay is reported in the same way
#' as for a [cuda_kernel()].
#'
#' @section What can't be captured:
#' Anything that has to wait for the device gives an error of class
#' `rcudaenv_error_capture`. That includes copying values to R, `sum()` and the
#' other summaries, using an array as a subscript, `pmin()` and `pmax()`,
#' converting with [cuda_array()], reading or setting a module's variables,
#' solvers, likelihoods and [cuda_sync()]. After any error, the capture is
#' discarded, and its streams can be used as before.
#'
#' @param expr The code whose work is to be recorded.
#' @param stream A [cuda_stream()]. The default is the current stream.
#' @param mode What happens to work on streams and devices that aren't part of
#'   the capture. With `"global"` or `"thread_local"`, such work is an error.
#'   These two mean the same, because R has only one thread. With `"relaxed"`,
#'   the work runs as usual.
#' @param graph A `cuda_graph`.
#' @param times The number of times to replay the graph, one after another.
#' @param device The device that the graph runs on. The default is the device of
#'   the first work that is added to it.
#' @param after A node of this graph that the new node must wait for, or a list
#'   of such nodes.
#' @returns `cuda_capture()` and `cuda_graph()` return a `cuda_graph`.
#'   `cuda_node()` invisibly returns the new node. `cuda_launch()` invisibly
#'   returns `graph`, without waiting for the work to finish.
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
