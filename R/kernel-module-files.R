# Reads a module's code and headers. A module reads its headers once, and keeps
# their lines. The compiler gets copies, so it needs none of the user's files
# later or on another machine.

source_bytes <- function(code, file) {
  if (is.null(code) == is.null(file)) {
    abort_argument("Give one of {.arg code} and {.arg file}.")
  }
  if (!is.null(file)) {
    if (!is_string(file) || dir.exists(file) || file.access(file, 4) != 0) {
      abort_must_be(file, "file", "a file that can be read")
    }
    return(readBin(normalizePath(file), "raw", file.size(file)))
  }
  if (is.raw(code)) {
    return(code)
  }
  if (!is.character(code) || anyNA(code)) {
    abort_must_be(code, "code", "text or bytes")
  }
  if (is_string(code) && grepl("^[^\n;]*[.](cu|ptx|cubin|fatbin)$", code)) {
    abort_argument(c(
      "{.arg code} looks like the name of a file.",
      i = "Give it as {.code file =}."
    ))
  }
  charToRaw(paste(enc2utf8(code), collapse = "\n"))
}

# The text is UTF-8, with any kind of line end. Programs may leave a byte order
# mark before it, and a NUL or Ctrl-Z after it.
text_lines <- function(bytes, file = NULL) {
  bytes <- bytes[seq_len(max(0, which(!bytes %in% as.raw(c(0, 0x1a)))))]
  if (any(bytes == 0)) {
    abort_argument(c(
      "{if (is.null(file)) 'The code' else basename(file)} is neither text in
       UTF-8, nor a cubin or fatbin.",
      i = "If it is text, such as UTF-16, save it as UTF-8."
    ))
  }
  text <- iconv(list(bytes), "UTF-8", "UTF-8", sub = "byte")
  strsplit(sub("^\ufeff", "", text), "\r\n?|\n")[[1]]
}

# Evaluates `code` while the module's `folders` start with those of the copies.
# Copies keep their paths beneath one folder, so that they find each other as
# the originals do.
with_headers <- function(module, code) {
  # A module that was saved without its headers needs their files.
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

# Drops the leading slash, so that an absolute path leads to the copy.
with_relative_includes <- function(lines) {
  sub('^(\\s*#\\s*include\\s*["<])/+', "\\1", lines)
}

# Removes `.` and `..` from the paths, without looking at the file system.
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

# This also follows `#define NAME "file"`, in case of an `#include NAME`.
included_files <- function(lines, folders) {
  pattern <- '^\\s*#\\s*(include\\s*|define\\s+\\w+\\s+)["<]([^">]+)[">].*'
  names <- sub(pattern, "\\2", grep(pattern, lines, value = TRUE))
  is_absolute <- startsWith(names, "/")
  paths <- c(names[is_absolute], outer(folders, names[!is_absolute], file.path))
  paths[file.access(paths, 4) == 0 & !dir.exists(paths)]
}
