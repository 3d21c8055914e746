# Compiles a variant of a kernel for new types of arguments. The back end calls
# add_variant() when a launch finds none: see src/bindings/variant.h.

max_variants <- 64

add_variant <- function(state, arguments, device) {
  make <- if (is.null(state$module)) r_variant else c_variant
  variant <- make(state, arguments, device)
  kept <- Filter(cpp_is_live, state$variants)
  state$variants <- utils::head(c(variant, kept), max_variants)
  variant
}

# The notes refer to the user's environments, so a saved kernel leaves them out.
variant_notes <- function(arguments, constants = NULL, reads = NULL, ...) {
  cpp_unsaved(
    list(tags = names(arguments), constants = constants, reads = reads, ...),
    on_save = NULL
  )
}

r_variant <- function(state, arguments, device) {
  fn <- kernel_function(state)
  names <- matched_formals(fn, arguments)
  constants <- Map(constant_argument, arguments, names)
  journal <- new_journal()
  make_notes <- function(source, warnings) {
    warn_of_slips(warnings)
    reads <- reads_to_watch(journal$reads)
    variant_notes(arguments, constants, reads, source = source)
  }
  cpp_r_variant(
    cpp_source_reader(journal), describe_closure(fn), arguments,
    enc2utf8(rlang::names2(arguments)), enc2utf8(names),
    Map(describe_object, constants, names), state$bounds_check, device,
    make_notes
  )
}

# The name of the formal that each argument goes to.
matched_formals <- function(fn, arguments) {
  positions <- as.list(seq_along(arguments))
  call <- as.call(c(quote(kernel), `names<-`(positions, names(arguments))))
  matched <- tryCatch(as.list(match.call(fn, call))[-1], error = function(e) {
    abort_argument(c(
      "The arguments don't match the kernel's.",
      x = "It takes {length(formals(fn))} argument{?s}:
           {.arg {names(formals(fn))}}.",
      x = "It was given {length(arguments)}{tags_of(arguments)}."
    ))
  })
  names <- rlang::names2(matched)[order(as.integer(matched))]
  as.character(ifelse(nzchar(names), names, paste0("..", seq_along(names))))
}

tags_of <- function(arguments) {
  tags <- setdiff(names(arguments), "")
  if (length(tags) == 0) "" else paste0(", named `", toString(tags), "`")
}

# The argument if it is to be compiled in, and otherwise NULL.
constant_argument <- function(x, name) {
  if (is_cuda_array(x) || is_numbers(x)) {
    return(NULL)
  }
  is_plain_list <- is.list(x) && !is.object(x)
  if (!is.null(x) && !is.function(x) && !is_string(x) && !is_plain_list) {
    abort_must_be(
      x, name, "numbers, logicals or a {.cls cuda_array}",
      i = if (is.factor(x)) "{.fn as.integer} gives a factor's codes.",
      i = if (is_time(x)) "Choose its units, and use {.fn as.numeric}."
    )
  }
  x
}

# The free variables that every launch checks for changes. Each has its name,
# its environment and the value that was compiled in. A function also has a call
# that finds it past variables of the same name. R's own functions are checked
# too, since they can be masked, but its operators aren't.
reads_to_watch <- function(reads) {
  can_change <- function(read) {
    make.names(read$name) == read$name || !is_r_own(read)
  }
  lapply(Filter(can_change, reads), function(read) {
    finder <- call("get0", read$name, read$env, "function")
    list(
      as.name(read$name), read$env, read$value, if (read$mode != "any") finder
    )
  })
}

c_variant <- function(state, arguments, device) {
  module <- state$module
  image <- image_with(module, state$name, device)
  count <- length(image$symbols[[state$name]]$types)
  names <- parameter_names(module, state$name, count)
  if (length(arguments) != count) {
    abort_argument(c(
      "The kernel takes {count} argument{?s}, not {length(arguments)}.",
      i = "It is {.code {describe_symbol(module, state$name)}}."
    ))
  }
  matched <- matched_formals(calling_function("c", names), arguments)
  given <- match(names, matched)
  notes <- variant_notes(arguments, source = module$code, ptx = image$ptx)
  declared <- declared_parameters(module, state$name, count)
  is_restricted <- grepl("\\b__restrict", declared)
  cpp_c_variant(image$pointer, state$name, names, given, is_restricted, notes)
}
