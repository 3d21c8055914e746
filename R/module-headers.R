# NVRTC reads headers by itself, and fails at a byte order mark. Where one has
# that, the compiler finds clean copies first.

with_headers <- function(module, code) {
  copies <- tempfile(tmpdir = absolute_path(tempdir(check = TRUE)))
  on.exit(unlink(copies, recursive = TRUE))
  module$folders <- header_folders(module, copies)
  code
}

# The folders to search. Copies keep their paths beneath `copies`, so that they
# find each other as the originals do.
header_folders <- function(module, copies) {
  headers <- headers_reached(module$lines, module$include)
  if (!any(vapply(headers, has_byte_order_mark, NA))) {
    return(module$include)
  }
  copy_of <- function(path) file.path(copies, sub(":", "", path, fixed = TRUE))
  for (folder in c(module$include, dirname(names(headers)))) {
    dir.create(copy_of(folder), showWarnings = FALSE, recursive = TRUE)
  }
  for (path in names(headers)) {
    writeLines(text_lines(headers[[path]]), copy_of(path), useBytes = TRUE)
  }
  c(copy_of(module$include), module$include)
}

# The bytes of each file that `lines` may include, named by its path.
headers_reached <- function(lines, folders) {
  headers <- list()
  waiting <- included_files(lines, folders)
  while (length(waiting) > 0) {
    path <- waiting[1]
    headers[[path]] <- source_bytes(NULL, path)
    lines <- text_lines(headers[[path]])
    more <- included_files(lines, c(dirname(path), folders))
    waiting <- setdiff(c(waiting, more), names(headers))
  }
  headers
}

included_files <- function(lines, folders) {
  pattern <- '^\\s*#\\s*include\\s*["<]([^">]+)[">].*'
  names <- sub(pattern, "\\1", grep(pattern, lines, value = TRUE))
  paths <- as.vector(outer(folders, names, file.path))
  paths <- paths[file.access(paths, 4) == 0 & !dir.exists(paths)]
  unique(file.path(normalizePath(dirname(paths), "/"), basename(paths)))
}
