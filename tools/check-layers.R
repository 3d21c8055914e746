# Fails if a component calls or includes one that isn't in a lower layer, which
# also rules out cycles between components. With --interfaces, it lists the
# names that each component shows to the others.

# From the bottom up. Components in one layer don't use each other. R/ can't
# have folders, so there a file's prefix names its component.
layers <- list(
  "." = c("inst", "src"),
  "R" = c(
    "RcppExports", "utils", "device", "library", "language",
    "cluster array", "kernel search", "env frame", "train loglik", "fit",
    "glm mixture", "glmm", "mcmc", "rcudaenv"
  ),
  "inst/include/rcudaenv" = c(
    "core", "math", "reduce map kernel", "cuda_c agents", "learn"
  ),
  "src" = c(
    "support", "compiler runtime", "inference arrays kernels",
    "likelihood linalg agents learn", "bindings"
  ),
  "src/compiler" = c(
    "ir", "analysis interpret", "autodiff", "passes", "frontend codegen", "."
  ),
  "src/compiler/frontend" = c(".", "numerics", "core", "builtins", "programs"),
  "src/inference" = c(".", "sampling"),
  "src/likelihood" = c("staged", "."),
  "src/runtime" = c(
    "platform", "jit", "streams", "device", "cpu cuda", "memory"
  )
)

# Other projects' headers, and the one folder that may include each.
confined <- c(
  "^R" = "src/bindings/",
  "^(cuda|cublas|cusolver|nvrtc).*[.]h$" = "src/runtime/cuda/"
)

# The calls that codetools can't see: `rcudaenv::f`, and `f()` within the braces
# of a message's template.
hidden_uses <- function(code) {
  text <- deparse1(code)
  pattern <- '(?<!")rcudaenv:::?\\K[\\w.]+|\\{\\K[a-z][\\w.]*(?=\\()'
  regmatches(text, gregexpr(pattern, text, perl = TRUE))[[1]]
}

# The names that one top-level expression of R defines and uses.
read_expression <- function(code, file) {
  globals <- suppressWarnings(codetools::findGlobals(as.function(list(code))))
  list(
    file = file, defines = codetools::findLocals(code),
    uses = c(globals, hidden_uses(code))
  )
}

# A row for each use: the file that it is `from`, the `name`, and the file that
# it goes `to`.
r_uses <- function() {
  parts <- unlist(recursive = FALSE, lapply(Sys.glob("R/*.R"), function(file) {
    lapply(parse(file, keep.source = FALSE), read_expression, file)
  }))
  field <- function(name) lapply(parts, `[[`, name)
  file_of <- function(name) rep(unlist(field("file")), lengths(field(name)))
  name <- unlist(field("uses"))
  unique(na.omit(data.frame(
    from = file_of("uses"), name = name,
    to = file_of("defines")[match(name, unlist(field("defines")))]
  )))
}

# The same for #include. `to` is NA for a header that isn't ours.
cpp_uses <- function() {
  files <- dir(
    c("src", "inst/include"), "[.](h|cpp|cu)$",
    recursive = TRUE, full.names = TRUE
  )
  files <- files[!grepl("^(RcppExports|build_)", basename(files))]
  pattern <- '^ *# *include *["<]([^">]+).*'
  included <- lapply(files, function(file) {
    sub(pattern, "\\1", grep(pattern, readLines(file), value = TRUE))
  })
  name <- unlist(included)
  data.frame(
    from = rep(files, lengths(included)), name = name,
    to = files[match(name, sub("^(src|inst/include)/", "", files))]
  )
}

# The folders down to a file's component. "." stands for a folder's own files.
component <- function(file) {
  if (dirname(file) == "R") {
    return(c("R", sub("[-.].*", "", basename(file))))
  }
  c(strsplit(dirname(file), "/")[[1]], ".")
}

# The layer of the component at `depth` along `path`, or NA if it has none.
layer <- function(path, depth) {
  folder <- paste(path[seq_len(depth - 1)], collapse = "/")
  if (depth == 1) folder <- "."
  members <- strsplit(as.character(layers[[folder]]), " ")
  rep(seq_along(members), lengths(members))[match(path[depth], unlist(members))]
}

goes_down <- function(from, to) {
  from <- component(from)
  to <- component(to)
  common <- seq_len(min(length(from), length(to)))
  depth <- match(FALSE, from[common] == to[common])
  is.na(depth) || isTRUE(layer(from, depth) > layer(to, depth))
}

show_interfaces <- function(uses) {
  label <- function(file) paste(setdiff(component(file), "."), collapse = "/")
  owner <- vapply(uses$to, label, "")
  crosses <- owner != vapply(uses$from, label, "")
  shown <- lapply(split(uses$name[crosses], owner[crosses]), unique)
  for (name in names(shown)) {
    listed <- paste(sort(basename(shown[[name]])), collapse = " ")
    line <- sprintf("%s (%d): %s", name, length(shown[[name]]), listed)
    writeLines(strwrap(line, exdent = 2))
  }
}

uses <- rbind(r_uses(), cpp_uses())
ours <- na.omit(uses)
if ("--interfaces" %in% commandArgs(TRUE)) {
  show_interfaces(ours[ours$to != "R/RcppExports.R", ])
  quit()
}

upward <- ours[!mapply(goes_down, ours$from, ours$to), ]
faults <- sprintf(
  "%s uses %s, but %s isn't in a lower layer.",
  upward$from, upward$name, upward$to
)
relative <- uses[startsWith(uses$name, "../"), ]
faults <- c(faults, sprintf(
  "%s must name %s from the top of src/.", relative$from, relative$name
))
for (pattern in names(confined)) {
  home <- confined[[pattern]]
  stray <- uses[
    is.na(uses$to) & grepl(pattern, uses$name) & !startsWith(uses$from, home),
  ]
  faults <- c(faults, sprintf(
    "%s includes %s, which only %s may.", stray$from, stray$name, home
  ))
}
writeLines(faults)
quit(status = length(faults) > 0)
