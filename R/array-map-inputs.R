# The arguments of cuda_map(), as the compiler and the kernel take them.

# Returns the `values` as numbers, the `descriptions` of those that are R's
# vectors, and whether each `is_scalar`. Work that depends only on scalars is
# hoisted: the host does it once for all elements.
map_inputs <- function(values) {
  if (length(values) < 1 || length(values) > 64) {
    abort_argument(
      "There must be from 1 to 64 arguments to map over, not {length(values)}."
    )
  }
  descriptions <- vector("list", length(values))
  is_scalar <- logical(length(values))
  for (i in seq_along(values)) {
    x <- values[[i]]
    if (is_cuda_array(x)) next
    # A kernel needs at least one argument that isn't a scalar.
    is_scalar[i] <- length(x) == 1 && (i > 1 || any(lengths(values) != 1))
    input <- host_input(x, argument_label(values, i))
    is_switch <- is_scalar[i] && !input$shape$kind %in% c("double", "integer")
    if (is_switch) input$shape$numbers <- as.double(input$numbers)
    values[[i]] <- input$numbers
    descriptions[[i]] <- list(
      shape = input$shape, is_scalar = is_scalar[i], class = oldClass(x),
      # A number that is compared with a label is turned into text, in a style
      # that depends on R's options. So that style is part of the cache's key.
      style = if (!is.null(input$shape$labels)) as.character(c(0.5, 1e5, 1e-5))
    )
  }
  list(values = values, descriptions = descriptions, is_scalar = is_scalar)
}

argument_label <- function(values, i) {
  name <- rlang::names2(values)[i]
  if (nzchar(name)) name else paste0("..", i)
}

map_arguments <- function(inputs) {
  describe_one <- function(name, x, description) {
    is_float <- type_of(x) == "float"
    shape <- description$shape %||%
      list(kind = if (is_float) "double" else x@type)
    map_argument(name, shape, is_float, isTRUE(description$is_scalar))
  }
  names <- enc2utf8(rlang::names2(inputs$values))
  Map(describe_one, names, inputs$values, inputs$descriptions)
}

# A scalar whose `shape` has `numbers` is compiled in.
map_argument <- function(name, shape, is_float, is_scalar = FALSE) {
  list(name = name, shape = shape, is_float = is_float, is_scalar = is_scalar)
}

host_input <- function(x, name) {
  if (is.object(x)) x <- standard_column(x, name)
  if (is_numbers(x)) {
    return(list(numbers = x, shape = list(kind = typeof(x))))
  }
  if (!is.character(x) && !is.factor(x)) {
    abort_must_be(
      x, name, "numbers, logicals, text, a factor or a {.cls cuda_array}",
      i = if (is_time(x)) "Choose its units, and use {.fn as.numeric}."
    )
  }
  # Sorted, so that the order of the data doesn't make a new kernel.
  labels <- labels_of(x)
  if (is.character(x)) labels <- sort(labels, method = "radix")
  codes <- if (is.factor(x)) as.integer(x) else match(x, labels)
  list(
    numbers = `attributes<-`(codes, shape_of(x)),
    shape = list(kind = kind_of(x), labels = labels)
  )
}
