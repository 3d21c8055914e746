# PTX, cubins and fatbins, and the signatures that they need.

starts_with_bytes <- function(bytes, ...) {
  identical(utils::head(bytes, ...length()), as.raw(c(...)))
}

is_cubin <- function(bytes) starts_with_bytes(bytes, 0x7f, 0x45, 0x4c, 0x46)

is_fatbin <- function(bytes) starts_with_bytes(bytes, 0x50, 0xed, 0x55, 0xba)

is_compiled <- function(bytes, file) {
  is_cubin(bytes) || is_fatbin(bytes) ||
    any(grepl("^\\s*[.]version\\s+[0-9]+[.][0-9]", text_lines(bytes, file)))
}

# The driver isn't told the code's length, so it would read past the end of a
# file that was cut short. The header of a cubin or fatbin gives its length.
check_whole <- function(bytes) {
  number <- function(offset, size) {
    sum(as.integer(bytes[offset + seq_len(size)]) * 256^(seq_len(size) - 1))
  }
  end <- if (is_cubin(bytes)) {
    programs <- number(32, 8) + number(54, 2) * number(56, 2)
    max(64, programs, number(40, 8) + number(58, 2) * number(60, 2))
  } else if (is_fatbin(bytes)) {
    max(16, number(6, 2) + number(8, 8))
  }
  if (isTRUE(length(bytes) < end)) {
    abort_argument(
      "The compiled code is cut short: it has {length(bytes)} bytes, of {end}."
    )
  }
}

parse_signature <- function(signature, bytes) {
  is_valid <- length(signature) > 0 && rlang::is_named(signature) &&
    all(vapply(signature, function(x) is.character(x) && !anyNA(x), NA))
  if (!is_valid) {
    abort_argument(c(
      "Compiled code needs a {.arg signature}: a named list of each kernel's
       parameters.",
      i = 'For example, {.code list(add = "const float* x, int n")}.'
    ))
  }
  parameters <- lapply(signature, function(text) {
    parts <- trimws(unlist(strsplit(text, ",")))
    lapply(parts[!parts %in% c("", "void")], parse_parameter)
  })
  if (!is_cubin(bytes) && !is_fatbin(bytes)) {
    bytes <- charToRaw(paste0(text_lines(bytes), "\n", collapse = ""))
  }
  list(
    binary = bytes,
    signature = lapply(parameters, function(x) vapply(x, `[[`, integer(5), 1)),
    parameters = lapply(parameters, function(x) vapply(x, `[[`, "", 2))
  )
}

# The kind, bytes and count of a CType (inst/include/rcudaenv/cuda_c/types.h).
c_types <- function() {
  sized <- function(names, kind, bytes, count = 1) {
    `names<-`(Map(c, kind, bytes, count), names)
  }
  whole <- c("char", "short", "int", "long", "long long")
  bytes <- c(1, 2, 4, 8, 8)
  fixed <- paste0("int", 8 * bytes[1:4], "_t")
  c(
    sized(c("void", "bool"), 1:2, 1),
    sized(c(whole, fixed), 3, c(bytes, bytes[1:4])),
    sized(paste("unsigned", whole), 4, bytes),
    sized(paste0("u", fixed), 4, bytes[1:4]),
    sized(c("unsigned", "uint", "size_t"), 4, c(4, 4, 8)),
    sized(c("float", "double"), 5, c(4, 8)),
    sized(paste0("int", 2:4), 3, 4, 2:4),
    sized(paste0("float", 2:4), 5, 4, 2:4),
    sized(paste0("double", 2:4), 5, 8, 2:4)
  )
}

# The members of the parameter's CType, and its name.
parse_parameter <- function(text) {
  types <- c_types()
  words <- strsplit(trimws(gsub("*", " ", text, fixed = TRUE)), "\\s+")[[1]]
  words <- words[!words %in% c("const", "__restrict__")]
  has_name <- !paste(words, collapse = " ") %in% names(types)
  type_words <- utils::head(words, length(words) - has_name)
  type <- types[[paste(type_words, collapse = " ")]]
  stars <- nchar(gsub("[^*]", "", text))
  if (is.null(type) || stars > 1) {
    abort_argument(
      "{.arg signature} has {.val {text}}, which is no number or pointer to
       numbers."
    )
  }
  is_const <- grepl("^[^*]*\\bconst\\b", text)
  name <- if (has_name) words[length(words)] else ""
  list(as.integer(c(type, stars, is_const)), name)
}
