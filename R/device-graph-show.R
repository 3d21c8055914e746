# Shows a graph: as text, as a plot, or in Graphviz's language.

#' Show a graph
#'
#' `print()` lists the first 20 nodes of a graph of device work, and `plot()`
#' draws all of them, from top to bottom. `cuda_dot()` describes the graph in
#' DOT, the language of Graphviz.
#'
#' A graph from [cuda_capture()] has a node for each kernel, operator or copy. A
#' graph from [cuda_graph()] has the nodes that you added with [cuda_node()]. An
#' edge leads from a node to another that must wait for it. An edge is left out
#' if a short path through other nodes already implies it.
#'
#' @param graph,x A `cuda_graph`.
#' @param file The path of a file to write the DOT code to, or `NULL` to just
#'   return it.
#' @param ... Arguments that `plot()` passes to [title()], such as `main`.
#' @returns `cuda_dot()` returns the DOT code as a single string, invisibly if
#'   it wrote a file.
#' @examples
#' x <- cuda_runif(10)
#' graph <- cuda_graph()
#' cuda_node(graph, low <- x - 1)
#' cuda_node(graph, high <- x + 1)
#' cuda_node(graph, product <- low * high)
#' plot(graph)
#' cat(cuda_dot(graph))
#' @export
cuda_dot <- function(graph, file = NULL) {
  check_class(graph, "cuda_graph", "graph")
  outline <- graph_outline(graph)
  labels <- gsub('(["\\\\])', "\\\\\\1", outline$labels)
  labels <- gsub("&", "&amp;", labels, fixed = TRUE)
  text <- paste0(collapse = "", c(
    "digraph {\n  node [shape=box];\n",
    sprintf('  n%d [label="%s"];\n', seq_along(labels), labels),
    sprintf("  n%d -> n%d;\n", outline$from, outline$to),
    "}\n"
  ))
  if (is.null(file)) {
    return(text)
  }
  refuse <- function(...) {
    abort_argument("Can't write to {.arg file}, which is {describe(file)}.")
  }
  if (!is_string(file) || !nzchar(file)) refuse()
  tryCatch(
    writeBin(charToRaw(text), absolute_path(file)),
    warning = refuse, error = refuse
  )
  invisible(text)
}

graph_outline <- function(graph) {
  outline <- cpp_graph_outline(graph)
  Encoding(outline$labels) <- "UTF-8"
  nodes <- factor(outline$to, seq_along(outline$labels))
  c(outline, list(after = split(outline$from, nodes)))
}

#' @export
print.cuda_graph <- function(x, ...) {
  if (!cpp_is_live(x$pointer)) {
    return(print_handle(x))
  }
  outline <- graph_outline(x)
  nodes <- length(outline$labels)
  print_handle(x, cli::format_inline(
    "on {cpp_graph_device(x)}: {nodes} node{?s}, {length(outline$to)} edge{?s}"
  ))
  shown <- seq_len(min(nodes, 20))
  after <- vapply(outline$after[shown], toString, "", width = 40)
  writeLines(trimws(which = "right", sprintf(
    "%2d  %s  %s", shown, format(outline$labels[shown]),
    ifelse(nzchar(after), paste("after", after), "")
  )))
  if (nodes > 20) writeLines(paste("... and", format_count(nodes - 20), "more"))
  invisible(x)
}

#' @export
print.cuda_node <- function(x, ...) {
  print_lines(x, paste0("<cuda_node> ", x$number, ": ", x$label))
}

#' @rdname cuda_dot
#' @export
plot.cuda_graph <- function(x, ...) {
  outline <- graph_outline(x)
  at <- graph_layout(outline$after)
  old <- graphics::par(mar = c(0.5, 0.5, 2.5, 0.5))
  on.exit(graphics::par(old))
  graphics::plot.new()
  graphics::plot.window(0:1, 1:0, xaxs = "i", yaxs = "i")
  graphics::title(...)
  if (length(outline$labels) == 0) {
    return(invisible(x))
  }

  # Text shrinks until every box fits its place.
  line <- abs(graphics::strheight("M"))
  widths <- graphics::strwidth(outline$labels) + graphics::strwidth("MM")
  size <- min(1, 0.9 * at$width / widths, at$height / (4.5 * line))
  reach <- 1.1 * size * line
  draw_edges(at, outline$from, outline$to, reach, 0.08 * size)
  graphics::rect(
    at$x - size * widths / 2, at$y - reach, at$x + size * widths / 2,
    at$y + reach,
    col = "grey95", border = "grey30"
  )
  graphics::text(at$x, at$y, outline$labels, cex = size)
  invisible(x)
}

# Each node goes one row below the lowest of the nodes that it waits for. Within
# a row, nodes are ordered by the mean position of those.
graph_layout <- function(after) {
  row <- integer(length(after))
  for (i in seq_along(after)) row[i] <- 1L + max(0L, row[after[[i]]])
  x <- width <- numeric(length(after))
  for (nodes in split(seq_along(after), row)) {
    above <- vapply(after[nodes], function(earlier) mean(x[earlier]), 0)
    x[nodes[order(above)]] <- (seq_along(nodes) - 0.5) / length(nodes)
    width[nodes] <- 1 / length(nodes)
  }
  rows <- max(1, row)
  y <- (row - 0.5) / rows
  list(x = x, y = y, row = row, width = width, height = 1 / rows)
}

# An edge that skips rows bends, so that it doesn't hide behind those it passes.
draw_edges <- function(at, from, to, reach, head) {
  along <- seq(0, 1, length.out = 21)
  for (k in seq_along(from)) {
    ends <- c(from[k], to[k])
    side <- if (mean(at$x[ends]) < 0.5) -1 else 1
    bend <- side * 0.15 * (diff(at$row[ends]) > 1) * sinpi(along)
    x <- at$x[from[k]] + along * diff(at$x[ends]) + bend
    y <- at$y[from[k]] + reach + along * (diff(at$y[ends]) - 2 * reach)
    graphics::lines(x, y, col = "grey30")
    # R warns of an arrow that is too short to see.
    suppressWarnings(
      graphics::arrows(x[19], y[19], x[21], y[21], head, col = "grey30")
    )
  }
}
