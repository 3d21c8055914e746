# A module's state, and its code as loaded on each device.
#
# The state has what module_source() gives, the `device` to run on by default,
# the `images`, the `symbols` that they have, the templates that were `asked`
# for, the `values` that R has given its variables, and its `kernels`.

# tests/testthat/fixtures has a module of each format, which must always open.
module_format <- 1L

new_module <- function(source, device) {
  state <- list2env(parent = emptyenv(), c(
    source, format_version = module_format,
    list(device = resolve_device(device), images = list(), values = list())
  ))
  state$kernels <- new.env(parent = emptyenv())
  add_image(state, state$device)
  structure(list(state), class = "cuda_module")
}

# An image is the code as loaded on one device, with the templates that have
# been asked for. Launches use the newest, but a graph may still use an older
# one.
add_image <- function(module, device, name = character()) {
  open_saved(module, module_format, "module")
  asked <- union(module$asked, name)
  image <- if (is.null(module$binary)) {
    with_headers(module, cpp_build_image(module, as.character(asked), device))
  } else {
    cpp_load_image(module$binary, module$signature, device)
  }
  cpp_fill_image(image$pointer, module$values, image_on(module, device)$pointer)
  module$asked <- asked
  module$images <- c(list(image), live_images(module))
  module$symbols[names(image$symbols)] <- image$symbols
  for (kernel in as.list(module$kernels)) {
    assign("variants", list(), attr(kernel, "state"))
  }
  image
}

# A saved module goes back to its device, if this machine has that.
module_device <- function(module) {
  if (!cpp_is_live(module$images[[1]]$pointer)) {
    module$device <- device_of(module)
  }
  module$device
}

live_images <- function(module) {
  Filter(function(image) cpp_is_live(image$pointer), module$images)
}

image_on <- function(module, device) {
  Find(function(image) image$device == device, live_images(module))
}

image_with <- function(module, name, device) {
  image <- image_on(module, device) %||% add_image(module, device)
  has_it <- name %in% names(image$symbols)
  if (has_it) image else instantiate(module, name, device)
}

instantiate <- function(module, name, device) {
  # Only a name and a template's arguments can reach the compiler.
  is_name <- grepl("^[A-Za-z_][A-Za-z0-9_:]*(<[-A-Za-z0-9_:<>,* ]*>)?$", name)
  missing <- function(error = NULL) {
    if (!is.null(error) && is_template_of(module, name)) stop(error)
    abort_argument(c(
      "The module has no kernel or variable {.code {name}}.",
      i = if (length(module$symbols) > 0) {
        "It has {.code {names(module$symbols)}}."
      },
      i = if (is.null(module$binary)) {
        'A template needs its arguments, as in {.code module[["add<float>"]]},
         and overloaded kernels need names of their own.'
      }
    ))
  }
  if (!is_name || !is.null(module$binary)) missing()
  tryCatch(add_image(module, device, name), rcudaenv_error_compile = missing)
}

is_template_of <- function(module, name) {
  grepl("<", name, fixed = TRUE) && grepl(bare_name(name), module$code)
}

symbol_of <- function(module, name) {
  if (!is_string(name) || !nzchar(name)) {
    abort_argument("A module takes one name, not {describe(name)}.")
  }
  module$symbols[[name]] %||%
    image_with(module, name, module_device(module))$symbols[[name]]
}

describe_symbol <- function(module, name) {
  symbol <- module$symbols[[name]]
  if (!symbol$is_kernel) {
    return(paste(symbol$types, name))
  }
  names <- parameter_names(module, name, length(symbol$types))
  paste0(name, "(", toString(paste(symbol$types, names)), ")")
}
