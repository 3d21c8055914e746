# What R's names and values mean to the compiler. It calls the find_*() and
# describe_*() functions here as it meets each name in the user's code, and
# src/bindings/source_reader.cpp reads the lists that they return.

# Other names for functions that the compiler knows.
aliases <- c(
  as.double = "as.numeric", force = "identity", invisible = "identity",
  logb = "log", prop.table = "proportions", rep.int = "rep", seq.int = "seq"
)

model_functions <- c(
  "ddirichlet", "dlkj", "dwishart", "halton_normal", "matrix_exp",
  "normal_expectation"
)

# Our exports that compiled code can call.
own_functions <- function() c(model_functions, thread_functions)

# R's functions that a kernel can call, by name. Each is built in, replaced by
# `lib_<name>` of the files library-*.R, or run while compiling.
supported_functions <- function() {
  if (is.null(the$supported)) {
    replaced <- sub("^lib_", "", ls(topenv(), pattern = "^lib_"))
    names <- c(
      cpp_builtin_names(), replaced, names(aliases), constant_functions
    )
    found <- sapply(names, r_own_value, simplify = FALSE)
    is_r <- !vapply(found, is.null, NA)
    the$supported <- c(found[is_r], mget(own_functions(), topenv()))
    the$intrinsics <- setdiff(names[!is_r], model_functions)
  }
  the$supported
}

# Describes what `name` means in `env`, and notes the read in the `journal`.
# Returns NULL if there is nothing of that name.
find_name <- function(env, name, must_be_function, journal) {
  mode <- if (must_be_function) "function" else "any"
  supported <- supported_functions()
  if (identical(env, topenv())) {
    if (name %in% the$intrinsics) {
      return(list(kind = "function", text = name))
    }
    if (name %in% names(supported)) {
      return(describe_supported(name))
    }
  }
  if (!exists(name, env, mode = mode)) {
    # A kernel needn't attach the package.
    is_ours <- must_be_function && name %in% own_functions()
    return(if (is_ours) describe_supported(name))
  }
  tryCatch(
    {
      value <- get(name, env, mode = mode)
      note_read(journal, env, name, mode, value)
      mark_samples(describe_object(value, name), journal)
    },
    error = function(error) {
      pass_on_time_limit(error)
      unusable("`", name, "` can't be read: ", conditionMessage(error))
    }
  )
}

find_exported <- function(package, name) {
  unless_failing(describe_object(getExportedValue(package, name), name))
}

describe_literal <- function(boxed) {
  describe_object(boxed[[1]], "constant")
}

# For computed_in_r(), by which the library runs R while it is being compiled.
describe_computed <- function(name, arguments, journal) {
  arguments <- object_described(arguments)
  if (name == "quadrature_rule") arguments$journal <- journal
  run <- function() do.call(r_own_value(name) %||% topenv()[[name]], arguments)
  tryCatch(
    describe_object(suppressWarnings(run()), name),
    error = function(error) {
      pass_on_time_limit(error)
      unusable(conditionMessage(error))
    }
  )
}

# The compiler itself calls a few functions of the library.
library_function <- function(name) topenv()[[name]]

as_bytes <- function(x) serialize(x, NULL, xdr = FALSE)

# The reverse of describe_object(), for vectors and lists.
object_described <- function(description) {
  numbers <- description$numbers
  labels <- `Encoding<-`(description$labels, "UTF-8")
  x <- switch(description$kind,
    "NULL" = return(NULL),
    list = lapply(description$fields, object_described),
    text = labels[numbers],
    factor = ,
    ordered = factor(
      labels[numbers], labels, ordered = description$kind == "ordered"
    ),
    as.vector(numbers, description$kind)
  )
  if (length(description$dim) > 0) dim(x) <- description$dim
  if (length(description$names) > 0) {
    names(x) <- `Encoding<-`(description$names, "UTF-8")
  }
  x
}

spell_numbers <- function(x, is_logical, is_integer) {
  as.character(if (is_logical) x != 0 else if (is_integer) as.integer(x) else x)
}

read_numbers <- function(texts) suppressWarnings(as.numeric(texts))

unusable <- function(...) list(kind = "unusable", text = paste0(...))

# `x`, as the list that SourceReader::read_object() takes.
describe_object <- function(x, name, depth = 0) {
  if (is.null(x)) {
    list(kind = "NULL")
  } else if (is.function(x)) {
    describe_function(x, name)
  } else if (is.character(x) || is.factor(x) || is_numbers(x)) {
    describe_vector(x, name)
  } else if (is_time(x)) {
    c(describe_vector(unclass(x), name), list(time = time_for_compiler(x)))
  } else if (isS4(x) && inherits(x, "Matrix")) {
    describe_object(from_matrix_package(x), name)
  } else if (inherits(x, "NativeSymbolInfo")) {
    describe_routine(x, name)
  } else if (is.list(x) && depth < 8 && length(x) <= 1e4) {
    describe_list(x, name, depth)
  } else if (is_cuda_array(x)) {
    unusable("`", name, "` is a <cuda_array>, which must be an argument.")
  } else {
    unusable("`", name, "` is ", describe(x), ", which a kernel can't use.")
  }
}

describe_list <- function(x, name, depth) {
  if (is.object(x) && !acts_as_list(x)) {
    return(unusable(
      "`", name, "` is ", describe(x), ", whose methods a kernel can't use. ",
      "Take the parts that you need from it outside the function."
    ))
  }
  if (is.array(x)) {
    return(unusable("`", name, "` is an array of lists. Use `c()` of it."))
  }
  fields <- lapply(unclass(x), describe_object, name, depth + 1)
  list(kind = "list", fields = unname(fields), names = names(x), dim = dim(x))
}

# Whether the methods of `x`, if it has any, subscript it as a plain list.
acts_as_list <- function(x) {
  held <- unclass(x)
  has_element <- function(i) {
    name <- names(held)[i]
    identical(x[[i]], held[[i]]) && (!isTRUE(nzchar(name)) ||
      identical(do.call(`$`, list(x, name)), do.call(`$`, list(held, name))))
  }
  length(x) == length(held) && length(dim(x)) %in% c(0, 2) &&
    all(vapply(seq_along(held), has_element, NA))
}

max_constant_length <- 1e7

describe_vector <- function(x, name) {
  if (length(x) > max_constant_length) {
    return(unusable(
      "`", name, "` has over ", format_count(max_constant_length),
      " elements. Pass it in `data`."
    ))
  }
  labels <- labels_of(x)
  shape <- shape_for_compiler(x, labels)
  shape$dim <- dim(x)
  c(shape, list(numbers = numbers_of(x, labels)))
}

# A function is recognised by its value, so an alias of it works too.
describe_function <- function(f, name) {
  if (inherits(f, "rcudaenv_reference")) f <- as.function(f)
  f <- without_dispatch(f)
  supported <- supported_functions()
  known <- if (identical(supported[[name]], f)) name
  is_r <- is_r_function(f)
  if (is.null(known) && (is_r || identical(environment(f), topenv()))) {
    candidates <- if (is_r) names(supported) else own_functions()
    known <- Find(function(x) identical(supported[[x]], f), candidates)
  }
  foreign <- foreign_code(f)
  if (!is.null(known)) {
    describe_supported(known)
  } else if (!is.null(foreign)) {
    name <- as.character(foreign[[3]])
    c(describe_closure(topenv()[[paste0("foreign_", name)]]), text = name)
  } else if (is_r && !is_inner_to_stats(f) || isS4(f)) {
    unusable("`", name, "()` isn't supported inside a kernel.")
  } else {
    describe_closure(without_inspection(f))
  }
}

describe_supported <- function(name) {
  if (name %in% names(aliases)) name <- aliases[[name]]
  replacement <- topenv()[[paste0("lib_", name)]]
  if (name %in% constant_functions) replacement <- run_while_compiling(name)
  if (is.null(replacement)) {
    list(kind = "function", text = name)
  } else {
    c(describe_closure(replacement), text = name)
  }
}

describe_closure <- function(f) {
  list(
    kind = "function", closure = f, environment = environment(f),
    code = call("function", formals(f), body(f)),
    is_library = identical(environment(f), topenv()),
    package = package_of(f)
  )
}

package_of <- function(f) {
  home <- topenv(environment(f), NULL)
  if (isNamespace(home)) environmentName(home) else ""
}
