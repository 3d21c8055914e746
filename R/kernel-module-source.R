# Turns what users give cuda_module() into what the compiler takes, and relates
# the compiler's messages to the user's lines.

# The compiler's name for the user's code, since a real path could need quoting.
source_alias <- "rcudaenv_code.cu"

module_source <- function(code, file, defines, include, signature) {
  bytes <- source_bytes(code, file)
  if (is_compiled(bytes, file)) {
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
  lines <- text_lines(bytes, file)
  start <- c(define_lines(defines), sprintf('#line 1 "%s"', source_alias))
  include <- include_folders(c(if (!is.null(file)) dirname(file), include))
  list(
    code = paste(with_relative_includes(c(start, lines)), collapse = "\n"),
    lines = lines, origin = if (!is.null(file)) basename(file),
    include = include, headers = headers_reached(c(start, lines), include)
  )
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
  text <- chartr(Sys.localeconv()[["decimal_point"]], ".", text)
  if (x < 0) paste0("(-", text, ")") else text
}

include_folders <- function(include) {
  if (length(include) > 0 && !is.character(include)) {
    abort_must_be(include, "include", "folders")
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
  names <- module$parameters[[name]] %||% sub(
    "(?s).*?(\\w*)\\s*$", "\\1", declared_parameters(module, name, count),
    perl = TRUE
  )
  if (length(names) != count) names <- character(count)
  is_usable <- grepl("^[A-Za-z_]", names) & !duplicated(names)
  as.character(ifelse(is_usable, names, paste0("arg", seq_len(count))))
}

without_comments <- function(code) {
  gsub("(?s)/[*].*?[*]/|//[^\n]*", " ", code, perl = TRUE)
}

# The text of each of a kernel's `count` parameters, or empty texts.
declared_parameters <- function(module, name, count) {
  code <- paste(c(module$code, unlist(module$headers)), collapse = "\n")
  code <- without_comments(code)
  pattern <- paste0(
    "__global__[^;{}]*?\\b", bare_name(name), "\\s*(\\(((?:[^()]++|(?1))*)\\))",
    "\\s*\\{"
  )
  found <- regmatches(code, regexec(pattern, code, perl = TRUE))[[1]]
  parameters <- gsub("<[^<>]*>|\\[[^]]*\\]|[()]|=[^,]*", " ", found[3])
  parameters <- strsplit(parameters, ",")[[1]]
  if (length(found) > 0 && length(parameters) == count) {
    parameters
  } else {
    character(count)
  }
}

# The back end calls this. It returns if the log cites no line.
abort_module <- function(module, log) {
  log <- strsplit(iconv(log, "UTF-8", "UTF-8", sub = "byte"), "\n")[[1]]
  pattern <- "^(.+?)[(:](\\d+)(?:\\)|:\\d+)?: (?:\\w+ )?error[^:]*: (.*)$"
  errors <- Filter(length, regmatches(log, regexec(pattern, log, perl = TRUE)))
  if (length(errors) == 0) {
    return()
  }
  abort_with_text("compile", log = log, c(
    "Can't compile the CUDA C.",
    flat_map(utils::head(errors, 3), function(error) {
      describe_c_error(module, error[2], as.integer(error[3]), error[4])
    }),
    i = hint_for_c(module, errors[[1]][4])
  ))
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
