# Streams and events, and the handles that they and graphs are made of.

#' Streams and events
#'
#' A stream is a queue of work. Work on different streams can run at the same
#' time. `with_stream()` sends all that `expr` does to `stream`, whose device is
#' the default meanwhile. `vignette("streams")` is an introduction.
#'
#' An event marks a point in a stream. `cuda_record()` sets it after the work
#' that is queued so far. `cuda_wait()` makes a stream's later work wait for
#' that point, while R goes on. [cuda_sync()] makes R wait. An event that has
#' never been recorded holds nothing up.
#'
#' @details
#' Streams that meet in an array are put in order without an event: work waits
#' for earlier work on other streams that writes what it reads, or uses what it
#' writes. So a forgotten event can cost time, but can't change the answer, and
#' memory is never reused while a stream needs it. This goes by whole arrays. A
#' CUDA C kernel is taken to write through every pointer that isn't to `const`.
#'
#' The CPU back end does work as it is queued. Its streams and events have the
#' same rules and errors, but nothing overlaps.
#'
#' [cuda_free()] ends a stream or event, and so does R's collector. Work that is
#' queued still runs. Neither can be saved.
#'
#' @inheritParams cuda_memory
#' @param stream A `cuda_stream`. In `cuda_record()` and `cuda_wait()`, `NULL`
#'   is the default device's current one.
#' @param expr Code.
#' @param event,from,to A `cuda_event`.
#' @returns `with_stream()` returns the value of `expr`. `cuda_record()` returns
#'   `event` and `cuda_wait()` returns `stream`, invisibly. `cuda_elapsed()`
#'   waits for both events, and returns the seconds between them.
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
