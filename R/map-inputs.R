# The arguments of cuda_map(), as the compiler and the kernel take them.

# Their `values` as numbers, their descriptions as `arguments`, and which are
# scalars. Those are worked on by the host, once for all elements.
map_inputs <- function(values) {
  if (length(values) < 1 || length(values) > 64) {
    abort_argument(
      "There must be from 1 to 64 arguments to map over, not {length(values)}."
    )
  }
  names <- enc2utf8(names(values) %||% character(length(values)))
  arguments <- vector("list", length(values))
  is_scalar <- logical(length(values))
  for (i in seq_along(values)) {
    x <- values[[i]]
    if (is_cuda_array(x)) {
      is_float <- x@type == "float"
      shape <- list(kind = if (is_float) "double" else x@type)
      arguments[[i]] <- map_argument(names[i], shape, is_float)
      next
    }
    # A kernel needs at least one argument that isn't a scalar.
    is_scalar[i] <- length(x) == 1 && (i > 1 || any(lengths(values) != 1))
    input <- host_input(x, if (nzchar(names[i])) names[i] else paste0("..", i))
    is_switch <- is_scalar[i] && !input$shape$kind %in% c("double", "integer")
    if (is_switch) input$shape$numbers <- as.double(input$numbers)
    values[[i]] <- input$numbers
    arguments[[i]] <- map_argument(names[i], input$shape, FALSE, is_scalar[i])
  }
  list(values = values, arguments = arguments, is_scalar = is_scalar)
}

# A scalar whose `shape` has `numbers` is compiled in.
map_argument <- function(name, shape, is_float, is_scalar = FALSE) {
  list(name = name, shape = shape, is_float = is_float, is_scalar = is_scalar)
}

host_input <- function(x, name) {
  if (is.object(x)) x <- standard_column(x)
  if (is_time(x)) x <- unclass(x)
  if (is_numbers(x)) {
    return(list(numbers = x, shape = list(kind = typeof(x))))
  }
  if (!is.character(x) && !is.factor(x)) {
    abort_argument(
      "{.arg {name}} must be numbers, logicals, text, a factor or a
       {.cls cuda_array}, not {describe(x)}."
    )
  }
  # Sorted, so that the order of the data doesn't make a new kernel.
  labels <- if (is.factor(x)) levels(x) else sort(labels_of(x), method = "radix")
  codes <- if (is.factor(x)) as.integer(x) else match(x, labels)
  list(
    numbers = `attributes<-`(codes, shape_of(x)),
    shape = list(kind = kind_of(x), labels = labels)
  )
}
