# Where a likelihood's data go: to the device, or to the host's pinned memory.

# What a likelihood's data leave free on a device, for the work on them.
spare_bytes <- function() {
  limit <- getOption("rcudaenv.memory_limit")
  min(2^31, if (is.numeric(limit)) limit / 2, na.rm = TRUE)
}

# For a few numbers it doesn't ask, which would take longer than the upload.
fits_on <- function(device, doubles) {
  wanted <- 8 * doubles + spare_bytes()
  doubles < 2^17 && spare_bytes() == 2^31 || cpp_room(device, wanted) >= wanted
}

# The size of each kind of working memory. It can decide the order of a sum, so
# it is a power of two, which small changes in the free memory don't affect.
working_bytes <- function(device) {
  2^min(floor(log2(max(cpp_room(device, spare_bytes()) / 6, 1))), 32)
}

# An array of doubles without names, which can take more memory than the numbers
# do. One that `streams` stays in the host's memory.
bare_array <- function(x, device, streams = FALSE) {
  array <- (if (streams) cuda_pinned else cuda_array)(x, "double", device)
  array@shape <- list()
  array
}

# For data that outlive the array unchanged, which a CPU can read in place.
borrow_array <- function(x, device) {
  if (is_cuda_array(x)) {
    return(x)
  }
  is_borrowed <- device == "cpu" && is.double(x)
  array <- if (is_borrowed || fits_on(device, length(x))) {
    on_device(x, device, "double")
  } else {
    bare_array(x, device, streams = TRUE)
  }
  array@shape <- new_shape(if (is.matrix(x)) dim(x))
  array
}

new_integers <- function(length, device) {
  make <- if (fits_on(device, length / 2)) cpp_new_array else cpp_new_pinned
  make("integer", device, length, new_shape(NULL))
}
