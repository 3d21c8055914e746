# Compares a newly compiled cuda_map() with plain R, at a few of its elements.

# Chooses some `elements`, and gives the arguments' values there as R vectors in
# `whole`. They are read before the kernel runs, since it may overwrite them.
sample_elements <- function(values, is_scalar, length, device) {
  elements <- if (length > 1) across(length) else c(1, 1)
  whole <- Map(values, is_scalar, f = function(x, is_scalar) {
    elements_of(x, if (is_scalar) 1 else (elements - 1) %% length(x) + 1)
  })
  list(elements = elements, whole = whole, device = device)
}

each_element <- function(whole) {
  lapply(seq_len(max(lengths(whole))), function(i) {
    lapply(whole, function(x) element(x, min(i, length(x))))
  })
}

elements_of <- function(x, positions) {
  if (is_cuda_array(x)) {
    numbers <- cpp_array_elements(x@pointer, positions)
    as.vector(numbers, if (x@type == "float") "double" else x@type)
  } else {
    element(standard_column(x), positions)
  }
}

element <- function(x, i) {
  if (is.factor(x)) {
    return(x[i])
  }
  with_class(unname(.subset(x, i)), foreign_class(x))
}

# A matrix with a row for each of the `elements`.
results_at <- function(results, elements) {
  do.call(cbind, lapply(results, \(x) as.double(elements_of(x, elements))))
}

# The sample's results in doubles, and without guards against underflow.
unguarded_results <- function(fn, sample) {
  inputs <- map_inputs(sample$whole)
  map <- compile_map(
    fn, map_arguments(inputs), "double", sample$device,
    is_literal = TRUE
  )
  count <- length(sample$elements)
  results <- lapply(map$types, cpp_new_array, sample$device, count, NULL)
  run_map(map, inputs, results)
  results_at(results, seq_len(count))
}

check_map <- function(fn, reads, map, sample, results) {
  limited <- with_step_limit(fn, reads)
  check_is_for_elements(limited, map$warnings$signs, sample)
  actual <- results_at(results, sample$elements)
  tolerance <- if (map$is_float32) 1e-3 else check_tolerance(reads)
  delayedAssign("unguarded", unguarded_results(fn, sample))
  each <- each_element(sample$whole)
  for (i in seq_along(each)) {
    expected <- r_answer(limited, each[[i]])
    if (length(expected) != ncol(actual)) next
    check_answer(
      fn, each[[i]], actual[i, ], expected, unguarded[i, ],
      heading = "The compiled function differs from plain R at element
                 {format_count(sample$elements[i])}.",
      row = sample$elements[i], arg = ".check", tolerance = tolerance
    )
  }
}

check_is_for_elements <- function(fn, signs, sample) {
  call <- whole_sample_call(signs, fn, element_trials(sample))
  if (!is.null(call)) {
    abort_as("compile", c(
      "{quote_code(call)} sees one element, and not the whole vector.",
      i = "Compute a summary or a lag beforehand, and pass it as an argument.",
      i = "If one element is what you mean, {.code .check = FALSE} accepts it."
    ))
  }
}

# The kernel will serve other values, so it is also tried on some that differ.
element_trials <- function(sample) {
  varied <- lapply(sample$whole, function(x) {
    if (length(x) == 1 || !is_numbers(x)) {
      return(x)
    }
    if (is.logical(x)) seq_along(x) == 2 else x + seq_along(x)
  })
  lapply(list(sample$whole, varied), function(whole) {
    list(each = each_element(whole), whole = whole)
  })
}
