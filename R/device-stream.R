# Streams and events, and the handles that they and graphs are made of.

#' Streams and events
#'
#' A *stream* is a queue of work for a device. Work on different streams can run
#' at the same time. `with_stream()` sends all the work of `expr` to `stream`,
#' and makes that stream's device the default while `expr` runs. See
#' `vignette("streams")` for an introduction.
#'
#' An *event* marks a point in a stream. `cuda_record()` places the event after
#' the work that has been queued so far. `cuda_wait()` makes all later work on a
#' stream wait until that point is reached, while R carries on. To make R itself
#' wait, use [cuda_sync()]. Waiting for an event that has never been recorded
#' has no effect.
#'
#' @details
#' You don't need events to get correct results when two streams use the same
#' array. Work automatically waits for earlier work on other streams that writes
#' an array that it reads, or uses an array that it writes. So forgetting an
#' event can cost time, but can't change the answer, and memory is never reused
#' while a stream still needs it. The rule applies to whole arrays, and not to
#' their separate elements. A CUDA C kernel is assumed to write through every
#' pointer that isn't declared `const`.
#'
#' The CPU does work as soon as it is queued. Its streams and events follow the
#' same rules and give the same errors, but their work never overlaps.
#'
#' A stream or event is destroyed by [cuda_free()] or by R's garbage collector.
#' Work that is already queued still runs. Streams and events can't be saved.
#'
#' @inheritParams cuda_memory
#' @param stream A `cuda_stream`. In `cuda_record()` and `cuda_wait()`, `NULL`
#'   means the current stream of the default device.
#' @param expr The code to evaluate.
#' @param event,from,to A `cuda_event`.
#' @returns `cuda_stream()` and `cuda_event()` return a new stream and a new
#'   event. `with_stream()` returns the value of `expr`. `cuda_record()`
#'   invisibly returns `event`, and `cuda_wait()` invisibly returns `stream`.
#'   `cuda_elapsed()` waits for both events, and returns the number of seconds
#'   between them.
#' @seealso [cuda_pinned()], [cuda_capture()]
#' @examples
#' first <- cuda_stream()
#' second <- cuda_stream()
#' start <- cuda_record(cuda_event(), first)
#'
#' x <- with_stream(first, cuda_runif(1e6))
#' drawn <- cuda_record(cuda_event(), first)
#' cuda_wait(second, drawn)
#' with_stream(second, mean(x))
#' cuda_elapsed(start, drawn)
#' @export
cuda_stream <- function(device = NULL) {
  device <- resolve_device(device)
  new_handle("cuda_stream", cpp_new_stream(device), device = device)
}

#' @rdname cuda_stream
#' @export
with_stream <- function(stream, expr) {
  check_required(expr)
  check_class(stream, "cuda_stream", "stream")
  rlang::local_options(rcudaenv.device = stream$device)
  before <- NULL
  on.exit(if (!is.null(before)) cpp_leave_stream(stream$device, before), TRUE)
  before <- cpp_enter_stream(stream)
  expr
}

#' @rdname cuda_stream
#' @export
cuda_event <- function() new_handle("cuda_event", cpp_new_event())

#' @rdname cuda_stream
#' @export
cuda_record <- function(event, stream = NULL) {
  check_class(event, "cuda_event", "event")
  cpp_record_event(event, stream_device(stream), stream)
  invisible(event)
}

#' @rdname cuda_stream
#' @export
cuda_wait <- function(stream, event) {
  check_required(stream)
  device <- stream_device(stream)
  check_class(event, "cuda_event", "event")
  cpp_wait_for_event(event, device, stream)
  invisible(stream)
}

#' @rdname cuda_stream
#' @export
cuda_elapsed <- function(from, to) {
  check_class(from, "cuda_event", "from")
  check_class(to, "cuda_event", "to")
  cpp_elapsed(from, to)
}

#' @export
print.cuda_stream <- function(x, ...) print_handle(x, paste("on", x$device))

#' @export
print.cuda_event <- function(x, ...) print_handle(x)

stream_device <- function(stream) {
  if (is.null(stream)) {
    return(resolve_device(NULL))
  }
  check_class(stream, "cuda_stream", "stream")
  stream$device
}

# A stream, event or graph.
new_handle <- function(class, pointer, ...) {
  structure(list(pointer = pointer, ...), class = class)
}

is_handle <- function(x) {
  inherits(x, c("cuda_stream", "cuda_event", "cuda_graph"))
}

print_handle <- function(x, state = NULL) {
  state <- if (cpp_is_live(x$pointer)) state else "freed"
  print_lines(x, paste(c(sprintf("<%s>", class(x)[1]), state), collapse = " "))
}
