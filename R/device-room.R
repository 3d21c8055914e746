# Checks that arrays will fit on a device, before any of them is allocated.

bytes_of <- function(type, length) length * (if (type == "double") 8 else 4)

# Signals an error unless the `device` has `needed` bytes to spare, if need be
# after collecting garbage. `cure()` takes the bytes that it does have, and says
# what would fit in them.
check_room <- function(what, needed, device, cure) {
  if (needed > available_bytes(device)) gc()
  room <- available_bytes(device)
  if (needed > room) {
    problem <- sprintf(
      "%s needs %s on %s, which has %s to spare.",
      what, format_bytes(needed), device, format_bytes(room)
    )
    abort_with_text("memory", c(problem, i = cure(room)))
  }
}

available_bytes <- function(device) {
  memory <- cpp_memory(device)
  limit <- getOption("rcudaenv.memory_limit") %||% Inf
  max(0, min(memory$free + memory$reserved, limit) - memory$used)
}

format_bytes <- function(bytes) {
  format(`class<-`(bytes, "object_size"), units = "auto", standard = "SI")
}
