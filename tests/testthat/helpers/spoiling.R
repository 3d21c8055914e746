# From a correct call of helpers/calls.R to calls with one bad argument each.

reread <- function(x) unserialize(serialize(x, NULL))

bad_values <- function() {
  freed <- function(x) {
    cuda_free(x)
    x
  }
  list(
    null = NULL, na = NA, na_real = NA_real_, na_text = NA_character_,
    empty = numeric(), no_text = character(), no_list = list(), text = "a",
    blank = "", texts = c("a", "b"), negative = -1, zero = 0, half = 0.5,
    signs = c(-1, 1), infinite = Inf, huge = 1e18, past_integers = 2^31,
    true = TRUE, complex = 1i, raw = as.raw(1), factor = factor("a"),
    list = list(1, "a"), named = list(a = NULL), frame = data.frame(),
    matrix = matrix(0, 0, 2), closure = function(...) NULL, builtin = sum,
    symbol = quote(quote(a)), formula = ~a, environment = emptyenv(),
    array = cuda_zeros(1), freed_array = freed(cuda_zeros(4)),
    reread_array = reread(cuda_zeros(4)), freed_stream = freed(cuda_stream())
  )
}

called_name <- function(call) sub("^\\w+::", "", deparse(call[[1]])[1])

# The name of our S3 method that `call` reaches, or NULL.
method_name <- function(call, objects) {
  generic <- called_name(call)
  ours <- names(asNamespace("rcudaenv"))
  if (length(call) > 1 && any(startsWith(ours, paste0(generic, ".")))) {
    names <- paste0(generic, ".", class(eval(call[[2]], objects)))
    Find(function(name) name %in% ours, names)
  }
}

# The function whose arguments those of `call` are.
callee <- function(call, objects) {
  fn <- eval(call[[1]], objects)
  method <- method_name(call, objects)
  if (is.primitive(fn)) {
    fn
  } else if (!is.null(method)) {
    getFromNamespace(method, "rcudaenv")
  } else if (isS4(fn)) {
    method <- methods::selectMethod(fn@generic, "cuda_array")
    methods::unRematchDefinition(method)
  } else {
    fn
  }
}

# A call for each of the `values` at `place`, a position or a name.
with_each <- function(call, place, values) {
  lapply(values, function(value) {
    as.call(`[<-`(as.list(call), place, list(value)))
  })
}

# A list for each of the `places`, and for each element of a list() there.
spoil_places <- function(call, places, values) {
  unlist(recursive = FALSE, lapply(places, function(place) {
    given <- if (is.numeric(place)) call[[place]]
    inner <- if (rlang::is_call(given, "list")) {
      spoil_places(given, seq_along(given)[-1], values)
    }
    c(
      list(with_each(call, place, values)),
      lapply(inner, with_each, call = call, place = place)
    )
  }))
}

# A list of calls for each argument, given or not, and for a launch's brackets.
with_bad_values <- function(call, objects, values) {
  fn <- callee(call, objects)
  # Another first argument would reach another package's method.
  is_method <- !identical(fn, eval(call[[1]], objects)) || is.primitive(fn)
  places <- as.list(seq_along(call)[-seq_len(1 + is_method)])
  if (!is.primitive(fn)) {
    given <- names(match.call(fn, call))
    places <- c(places, setdiff(names(formals(fn)), c("...", given)))
  }
  brackets <- if (rlang::is_call(call[[1]], "[")) {
    spoil_places(call[[1]], seq_along(call[[1]])[-(1:2)], values)
  }
  c(
    spoil_places(call, places, values),
    lapply(brackets, with_each, call = call, place = 1)
  )
}

# Calls in which one argument is missing, or one object is gone.
with_losses <- function(call, objects) {
  fn <- callee(call, objects)
  if (!is.primitive(fn)) call <- match.call(fn, call)
  is_method <- !identical(fn, eval(call[[1]], objects))
  optional <- if (!is.primitive(fn)) seq_along(call)[-seq_len(1 + is_method)]
  used <- intersect(all.vars(call), names(objects))
  lost <- lapply(used, function(name) {
    x <- objects[[name]]
    copies <- if (is.object(x)) list(reread(x))
    if (inherits(x, paste0("cuda_", c("array", "stream", "event", "graph")))) {
      copies <- c(copies, list(freed_like(x)))
    }
    lapply(copies, function(copy) {
      call("with", `names<-`(list(copy), name), call)
    })
  })
  c(lapply(optional, function(place) call[-place]), unlist(lost))
}

freed_like <- function(x) {
  copy <- switch(class(x)[1],
    cuda_array = cuda_clone(x),
    cuda_stream = cuda_stream(),
    cuda_event = cuda_event(),
    cuda_graph = cuda_graph()
  )
  cuda_free(copy)
  copy
}
