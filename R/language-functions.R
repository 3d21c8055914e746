# Tells whether a function is the user's, R's own, or one of ours.

# Whether `x` is a function of the user's own, and not a package's.
is_helper <- function(x) {
  typeof(x) == "closure" && !isS4(x) && !is_saved_by_name(environment(x))
}

# Whether R saves just the name of this environment, and not its contents.
is_saved_by_name <- function(env) {
  isNamespace(env) || identical(env, baseenv())
}

# What base, stats or utils exports by this name, or NULL.
r_own_value <- function(name) {
  for (package in c("stats", "utils")) {
    if (exists(name, getNamespaceInfo(package, "exports"), inherits = FALSE)) {
      return(getExportedValue(package, name))
    }
  }
  baseenv()[[name]]
}

r_packages <- c("base", "stats", "utils", "methods", "graphics", "grDevices")

is_r_function <- function(f) {
  is.primitive(f) || environmentName(environment(f)) %in% r_packages
}

# R's own function, where `x` is the S4 generic that a package made of it.
without_dispatch <- function(x) {
  is_generic <- isS4(x) && methods::is(x, "genericFunction")
  if (is_generic && x@package %in% r_packages) {
    get0(x@generic, asNamespace(x@package), ifnotfound = x)
  } else {
    x
  }
}

# Whether `x` is a function of our namespace, or a saved copy of one.
is_our_function <- function(x) {
  typeof(x) == "closure" && !is.object(x) && identical(environment(x), topenv())
}

# The name under which we export `x`, or NULL.
export_name <- function(x) {
  if (is_our_function(x) || is.function(x) && isS4(x)) {
    is_same <- function(name) identical(topenv()[[name]], x)
    Find(is_same, getNamespaceExports(topenv()))
  }
}

export_code <- function(name) call("::", quote(rcudaenv), as.name(name))

# A function that calls the one that `code` finds. It can be saved in place of
# ours, and then calls that of the version that opens the file.
new_reference <- function(code) {
  fn <- rlang::new_function(
    list(... = rlang::missing_arg()), as.call(c(code, quote(...))), baseenv()
  )
  structure(fn, class = c("rcudaenv_reference", "rcudaenv_portable"))
}

#' @export
as.function.rcudaenv_reference <- function(x, ...) eval(body(x)[[1]], baseenv())
