# The functions that the compiler knows beside those of R's that have a
# replacement in the library.

# R's functions that work only on constants. R runs them while compiling.
constant_functions <- c(
  "binomial", "gaussian", "Gamma", "inverse.gaussian", "poisson", "quasi",
  "quasibinomial", "quasipoisson", "make.link",
  "paste", "paste0", "sprintf", "format", "nchar", "nzchar", "substr",
  "substring", "strsplit", "tolower", "toupper", "casefold", "startsWith",
  "endsWith", "grep", "grepl", "sub", "gsub", "pmatch", "charmatch",
  "factor", "gl", "combn", "expand.grid", "contr.helmert", "contr.poly",
  "contr.sum", "contr.treatment", "eigen", "svd", "qsignrank", "qwilcox",
  "qtukey"
)

run_while_compiling <- function(name) {
  rlang::new_function(
    list(... = rlang::missing_arg()), bquote(computed_in_r(.(name), ...)),
    topenv()
  )
}

# Other packages' functions that the library replaces with `foreign_<name>`.
foreign_functions <- list(
  splines = c("bs", "ns", "splineDesign"),
  mvtnorm = c("dmvnorm", "dmvt"),
  Matrix = c("Diagonal", "expm"),
  expm = "expm",
  matrixStats = "logSumExp"
)

# If `f` is one of those, the code `package::name` that finds it.
foreign_code <- function(f) {
  package <- if (typeof(f) == "closure") package_of(f) else ""
  for (name in foreign_functions[[package]]) {
    if (identical(f, getExportedValue(package, name))) {
      return(call("::", as.name(package), as.name(name)))
    }
  }
}

# Whether `f` is a function that stats doesn't export, such as one of a link.
# Those are compiled from their own code.
is_inner_to_stats <- function(f) {
  stats <- asNamespace("stats")
  is_it <- function(name) identical(stats[[name]], f)
  identical(environment(f), stats) &&
    is.null(Find(is_it, getNamespaceExports(stats)))
}

# The name of the C routine of stats that `x` refers to, or NULL.
routine_name <- function(x) {
  is_routine <- inherits(x, "NativeSymbolInfo") &&
    identical(x$dll[["name"]], "stats")
  if (is_routine) x$name
}

# The library has `native_<name>` for the routines that it can replace.
describe_routine <- function(x, name) {
  replacement <- topenv()[[paste0("native_", routine_name(x))]]
  if (is.null(replacement)) {
    unusable("`", name, "` is compiled code, which a kernel can't call.")
  } else {
    c(describe_closure(replacement), text = name)
  }
}

# Code that finds `x` in any session, if `x` can't be saved as it is.
code_that_finds <- function(x) {
  export <- export_name(x)
  routine <- routine_name(x)
  if (!is.null(export)) {
    export_code(export)
  } else if (!is.null(routine)) {
    bquote(asNamespace("stats")[[.(paste0("C_", routine))]])
  } else {
    foreign_code(x)
  }
}

# What Vectorize() returns inspects its own call. This is the same function in
# code that can be compiled. Any other function is unchanged.
without_inspection <- function(f) {
  if (!identical(body(f), body(Vectorize(function(x) x)))) {
    return(f)
  }
  passed <- lapply(names(formals(f)), function(name) {
    symbol <- as.name(name)
    if (name == "...") {
      return(quote(list(...)))
    }
    listed <- as.call(c(quote(list), rlang::set_names(list(symbol), name)))
    bquote(if (!missing(.(symbol))) .(listed))
  })
  body(f) <- bquote(splice = TRUE, {
    .given <- c(list(), ..(passed))
    .varies <- names(.given) %in% vectorize.args
    do.call(mapply, c(list(FUN), .given[.varies], list(
      MoreArgs = .given[!.varies], SIMPLIFY = SIMPLIFY, USE.NAMES = USE.NAMES
    )))
  })
  f
}
