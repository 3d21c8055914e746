# From what users give cuda_module() to what the compiler takes, and back from
# the compiler's messages to the user's lines.

# What the compiler calls the user's code. A path could need any quoting.
source_alias <- "rcudaenv_code.cu"

module_source <- function(code, file, defines, include, signature) {
  bytes <- source_bytes(code, file)
  if (is_compiled(bytes)) {
    if (length(defines) > 0 || length(include) > 0) {
      abort_argument("Compiled code takes no {.arg defines} or {.arg include}.")
    }
    check_whole(bytes)
    return(parse_signature(signature, bytes))
  }
  if (!is.null(signature)) {
    abort_argument(
      "{.arg signature} is only for compiled code. CUDA C states its own."
    )
  }
  lines <- text_lines(bytes)
  start <- c(define_lines(defines), sprintf('#line 1 "%s"', source_alias))
  list(
    code = paste(c(start, lines), collapse = "\n"), lines = lines,
    origin = if (!is.null(file)) basename(file),
    include = include_folders(c(if (!is.null(file)) dirname(file), include))
  )
}

source_bytes <- function(code, file) {
  if (is.null(code) == is.null(file)) {
    abort_argument("Give one of {.arg code} and {.arg file}.")
  }
  if (!is.null(file)) {
    if (!is_string(file) || dir.exists(file) || file.access(file, 4) != 0) {
      abort_argument(
        "{.arg file} must be a file that can be read, not {describe(file)}."
      )
    }
    return(readBin(normalizePath(file), "raw", file.size(file)))
  }
  if (is.raw(code)) {
    return(code)
  }
  if (!is.character(code) || anyNA(code)) {
    abort_argument("{.arg code} must be text or bytes, not {describe(code)}.")
  }
  if (is_string(code) && grepl("^[^\n;]*[.](cu|ptx|cubin|fatbin)$", code)) {
    abort_argument(c(
      "{.arg code} looks like the name of a file.",
      i = "Give it as {.code file =}."
    ))
  }
  charToRaw(paste(enc2utf8(code), collapse = "\n"))
}

starts_with_bytes <- function(bytes, ...) {
  identical(utils::head(bytes, ...length()), as.raw(c(...)))
}

has_byte_order_mark <- function(bytes) {
  is_utf16(bytes) || starts_with_bytes(bytes, 0xef, 0xbb, 0xbf)
}

is_utf16 <- function(bytes) {
  starts_with_bytes(bytes, 0xff, 0xfe) || starts_with_bytes(bytes, 0xfe, 0xff)
}

# In UTF-8, from that, UTF-16 or Latin-1, with any kind of line end.
text_lines <- function(bytes) {
  if (is_utf16(bytes)) {
    bytes <- iconv(list(bytes), "UTF-16", "UTF-8", toRaw = TRUE)[[1]]
  }
  if (has_byte_order_mark(bytes)) bytes <- bytes[-(1:3)]
  bytes <- bytes[seq_len(max(0, which(!bytes %in% as.raw(c(0, 0x1a)))))]
  if (any(bytes == 0)) {
    abort_argument("The code is neither text, nor a cubin or fatbin.")
  }
  text <- rawToChar(as.raw(bytes))
  text <- iconv(text, if (validUTF8(text)) "UTF-8" else "latin1", "UTF-8")
  strsplit(text, "\r\n?|\n")[[1]]
}

define_lines <- function(defines) {
  defines <- check_named_list(defines, "defines")
  names <- rlang::names2(defines)
  if (!all(grepl("^[A-Za-z_][A-Za-z0-9_]*$", names))) {
    abort_argument(
      "{.arg defines} must be a list with a different C name for each element."
    )
  }
  values <- vapply(names, function(name) macro_text(defines[[name]], name), "")
  sprintf("#define %s %s", names, values)
}

macro_text <- function(x, name) {
  if (is_string(x) && !grepl("[\r\n]|/[*]|\\\\\\s*$", x)) {
    return(enc2utf8(x))
  }
  if (!is_numbers(x) || length(x) != 1 || is.na(x)) {
    abort_argument(
      "{.code defines${name}} must be one number, logical or line of C,
       not {describe(x)}."
    )
  }
  text <- if (is.infinite(x)) {
    "HUGE_VAL"
  } else {
    sprintf(if (x == trunc(x) && abs(x) < 2^63) "%.0f" else "%.17g", abs(x))
  }
  if (x < 0) paste0("(-", text, ")") else text
}

include_folders <- function(include) {
  if (length(include) > 0 && !is.character(include)) {
    abort_argument("{.arg include} must be folders, not {describe(include)}.")
  }
  for (folder in include) {
    if (!dir.exists(folder)) {
      abort_argument("{.arg include} has {.file {folder}}, which is no folder.")
    }
  }
  enc2native(normalizePath(as.character(include), winslash = "/"))
}

bare_name <- function(name) sub(".*::", "", sub("<.*", "", name))

# The compiler gives a kernel's types but not its parameters' names. Where the
# text doesn't show them, as after a macro, they are `arg1` and so on.
parameter_names <- function(module, name, count) {
  names <- module$parameters[[name]] %||% declared_names(module$code, name)
  if (length(names) != count) names <- character(count)
  is_usable <- grepl("^[A-Za-z_]", names) & !duplicated(names)
  as.character(ifelse(is_usable, names, paste0("arg", seq_len(count))))
}

without_comments <- function(code) {
  gsub("(?s)/[*].*?[*]/|//[^\n]*", " ", code, perl = TRUE)
}

declared_names <- function(code, name) {
  code <- without_comments(code)
  pattern <- paste0(
    "__global__[^;{}]*?\\b", bare_name(name), "\\s*(\\(((?:[^()]++|(?1))*)\\))",
    "\\s*\\{"
  )
  found <- regmatches(code, regexec(pattern, code, perl = TRUE))[[1]]
  if (length(found) == 0) {
    return(character())
  }
  parameters <- gsub("<[^<>]*>|\\[[^]]*\\]|[()]|=[^,]*", " ", found[3])
  sub("(?s).*?(\\w*)\\s*$", "\\1", strsplit(parameters, ",")[[1]], perl = TRUE)
}

# The back end calls this. It returns if the log cites no line.
abort_module <- function(module, log) {
  log <- strsplit(iconv(log, "UTF-8", "UTF-8", sub = "byte"), "\n")[[1]]
  pattern <- "^(.+?)[(:](\\d+)(?:\\)|:\\d+)?: (?:\\w+ )?error[^:]*: (.*)$"
  errors <- Filter(length, regmatches(log, regexec(pattern, log, perl = TRUE)))
  if (length(errors) == 0) {
    return()
  }
  rlang::abort(
    c(
      "Can't compile the CUDA C.",
      unlist(lapply(utils::head(errors, 3), function(error) {
        describe_c_error(module, error[2], as.integer(error[3]), error[4])
      })),
      i = hint_for_c(module, errors[[1]][4])
    ),
    class = error_class("compile"), log = log,
    call = entry_frame(sys.nframe() - 1L)
  )
}

hint_for_c <- function(module, message) {
  if (any(grepl("<<<|\\bint\\s+main\\b", module$lines))) {
    "A module takes no host code. Launch its kernels from R."
  } else if (grepl("not declared|undeclared|No such file|not found", message)) {
    "If that is part of CUDA, it needs a GPU: see `?cuda_module`."
  }
}

describe_c_error <- function(module, file, line, message) {
  is_main <- basename(file) == source_alias
  is_header <- file.exists(file) && any(startsWith(file, module$folders))
  if (!is_main && !is_header) {
    return(c(x = message))
  }
  lines <- if (is_main) module$lines else text_lines(source_bytes(NULL, file))
  name <- if (is_main) module$origin else basename(file)
  where <- paste(c(paste("Line", line), name), collapse = " of ")
  shown <- if (line %in% seq_along(lines)) substr(trimws(lines[line]), 1, 200)
  c(x = paste0(where, ": ", message), " " = shown)
}
