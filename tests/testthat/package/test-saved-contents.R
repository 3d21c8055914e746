# What is saved may name nothing inside the package, which must be free to
# change. What earlier versions did name is kept in R/rcudaenv-released.R.
skip_on_cran()

namespace <- asNamespace("rcudaenv")
exports <- getNamespaceExports(namespace)

# Every closure that `x` holds, through lists, calls, attributes, environments
# and active bindings. Those in packages' own environments aren't saved.
closures_in <- function(x) {
  seen <- character()
  found <- list()
  visit <- function(x) {
    if (typeof(x) == "closure") {
      found[[length(found) + 1]] <<- x
      lapply(list(formals(x), body(x), environment(x)), visit)
    } else if (typeof(x) == "environment") {
      visit_variables(x)
    } else if (is.recursive(x) && !is.function(x)) {
      lapply(Filter(Negate(rlang::is_missing), as.list(unclass(x))), visit)
    }
    lapply(attributes(x), visit)
  }
  visit_variables <- function(env) {
    if (nzchar(environmentName(env)) || rlang::obj_address(env) %in% seen) {
      return()
    }
    seen <<- c(seen, rlang::obj_address(env))
    for (name in setdiff(names(env), "...")) {
      if (bindingIsActive(name, env)) {
        visit(activeBindingFunction(name, env))
      } else if (!rlang::env_binding_are_lazy(env, name)) {
        visit(rlang::maybe_missing(env[[name]], NULL))
      }
    }
    visit(parent.env(env))
  }
  visit(x)
  found
}

# The same code is met many times, and codetools is slow.
known_globals <- new.env()
globals_of <- function(fn) {
  key <- rlang::hash(list(formals(fn), body(fn)))
  rlang::env_cache(
    known_globals, key, suppressWarnings(codetools::findGlobals(fn))
  )
}

# The names that `fn` looks up inside the package, whether or not they exist.
internal_names <- function(fn) {
  names <- globals_of(fn)
  env <- environment(fn)
  while (!nzchar(environmentName(env))) {
    names <- setdiff(names, names(env))
    env <- parent.env(env)
  }
  c(
    if (identical(env, namespace)) setdiff(names, c(exports, names(baseenv()))),
    intersect(all.names(body(fn)), ":::")
  )
}

# The closures of the namespace itself may only hand over to as.function().
is_copy <- function(fn) {
  identical(environment(fn), namespace) &&
    !rlang::is_call(body(fn)[[1]], "as.function")
}

faults_of <- function(x) {
  closures <- closures_in(unserialize(serialize(x, NULL)))
  copies <- vapply(Filter(is_copy, closures), \(fn) deparse1(args(fn)), "")
  unique(c(unlist(lapply(closures, internal_names)), copies))
}

# The recipes see only the package's exports, as a user's script would.
objects_from <- function(path) {
  withr::local_options(rcudaenv.device = "cpu")
  withr::local_seed(1)
  env <- new.env(parent = globalenv())
  groups <- suppressMessages(source(path, env, chdir = TRUE))$value
  unlist(groups, recursive = FALSE)
}

recipes <- fixture(c("objects.R", "references.R", "posteriors.R"))
objects <- flat_map(recipes, objects_from)

test_that("the search finds a name or a copy wherever it is held", {
  naming <- as.function(alist(check_flag()), new.env(parent = namespace))
  active <- new.env(parent = emptyenv())
  makeActiveBinding("x", naming, active)
  holders <- list(
    list(list(naming)), structure(1, a = naming), call("f", naming), active,
    as.function(list(1), list2env(list(f = naming), parent = baseenv()))
  )
  for (x in holders) expect_identical(faults_of(x), "check_flag")
  expect_length(faults_of(list(add_at)), 2)
  expect_identical(faults_of(as.function(list(quote(a:::b)), baseenv())), ":::")
})

test_that("no saved object names or copies an internal function", {
  names <- c(
    "TagGridWorld", "CartPole-v1", "Acrobot-v1", "MountainCar-v0",
    "MountainCarContinuous-v0"
  )
  specs <- sapply(names, \(x) built_in_env(x, list())$spec, simplify = FALSE)
  faults <- lapply(c(objects, specs), faults_of)
  expect_identical(unlist(faults), character())
})

test_that("every saved object has a version", {
  version_of <- function(x) {
    if (inherits(x, "cuda_kernel")) x <- attr(x, "state")
    if (inherits(x, "cuda_module")) x <- .subset2(x, 1)
    if (is.function(x)) x <- environment(x)$vectorized
    .subset2(x, "format_version") %||% attr(x, "format_version")
  }
  has_version <- vapply(objects, \(x) is_count(version_of(reread(x))), NA)
  # This is an ordinary data frame, which no code of ours reads.
  expect_identical(names(which(!has_version)), "results.many")
})

test_that("the released names are just those that the fixtures call", {
  path <- test_path("..", "..", "..", "R", "rcudaenv-released.R")
  skip_if_not(file.exists(path), "no sources")
  defined <- vapply(parse(path), function(code) as.character(code[[2]]), "")
  migrations <- c("reference_for", "aliased_export")
  kept <- setdiff(defined[!startsWith(defined, "migrate.")], migrations)
  kept <- Filter(\(x) !identical(namespace[[x]], abort_old_loglik), kept)

  # The migration replaces the other copies, so what they call is not needed.
  is_replaced <- function(fn) {
    is_our_function(fn) &&
      (!is.null(aliased_export(fn)) || "map_inputs" %in% all.names(body(fn)) ||
        "map_leaves" %in% all.names(body(fn)))
  }
  # A workspace's objects only have to fail clearly, which test-saved.R checks.
  files <- setdiff(dir(fixture(), "-\\w+[.]rds$"), "workspace-1.rds")
  saved <- lapply(fixture(files), readRDS)
  closures <- Filter(Negate(is_replaced), closures_in(saved))
  called <- unlist(lapply(closures, internal_names))
  expect_setequal(called, c(kept, "abort_argument"))
})
