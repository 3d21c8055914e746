# A module reads its headers once, and keeps their lines. The compiler gets
# copies, so it needs none of the user's files later or on another machine.

# Evaluates `code` while the module's `folders` start with those of the copies.
# Copies keep their paths beneath one folder, so that they find each other as
# the originals do.
with_headers <- function(module, code) {
  # One that was saved without its headers needs their files.
  module$headers <- module$headers %||%
    headers_reached(module$lines, module$include)
  copies <- tempfile(tmpdir = absolute_path(tempdir(check = TRUE)))
  on.exit({
    unlink(copies, recursive = TRUE)
    module$folders <- module$include
  })
  copy_of <- function(path) {
    file.path(copies, sub(":", "", without_dots(path), fixed = TRUE))
  }
  for (folder in c(module$include, dirname(rlang::names2(module$headers)))) {
    dir.create(copy_of(folder), showWarnings = FALSE, recursive = TRUE)
  }
  for (path in names(module$headers)) {
    lines <- with_relative_includes(module$headers[[path]])
    writeLines(lines, copy_of(path), useBytes = TRUE)
  }
  module$folders <- c(copy_of(module$include), copies, module$include)
  code
}

# A header with an absolute path is then found among the copies.
with_relative_includes <- function(lines) {
  sub('^(\\s*#\\s*include\\s*["<])/+', "\\1", lines)
}

# The paths without `.` and `..`, by their text alone.
without_dots <- function(paths) {
  follow <- function(parts, part) {
    switch(part, "." = parts, ".." = utils::head(parts, -1), c(parts, part))
  }
  vapply(strsplit(paths, "(?<=.)/+", perl = TRUE), function(parts) {
    paste(Reduce(follow, parts, character()), collapse = "/")
  }, "")
}

# The lines of each file that `lines` may include, named by its path.
headers_reached <- function(lines, folders) {
  headers <- list()
  waiting <- included_files(lines, folders)
  while (length(waiting) > 0) {
    path <- waiting[1]
    lines <- text_lines(source_bytes(NULL, path), path)
    headers[[without_dots(path)]] <- lines
    waiting <- c(waiting, included_files(lines, c(dirname(path), folders)))
    waiting <- waiting[!without_dots(waiting) %in% names(headers)]
  }
  headers
}

# A macro may be a header's name, for `#include NAME`.
included_files <- function(lines, folders) {
  pattern <- '^\\s*#\\s*(include\\s*|define\\s+\\w+\\s+)["<]([^">]+)[">].*'
  names <- sub(pattern, "\\2", grep(pattern, lines, value = TRUE))
  is_absolute <- startsWith(names, "/")
  paths <- c(names[is_absolute], outer(folders, names[!is_absolute], file.path))
  paths[file.access(paths, 4) == 0 & !dir.exists(paths)]
}
