# Checks that arrays will fit on a device, before any of them is allocated.

bytes_of <- function(type, length) length * (if (type == "double") 8 else 4)

# The bytes to spare. If there are fewer than `needed`, R collects garbage.
room_for <- function(needed, device) {
  if (needed > available_bytes(device)) gc()
  available_bytes(device)
}

available_bytes <- function(device) {
  memory <- cpp_memory(device)
  limit <- getOption("rcudaenv.memory_limit") %||% Inf
  max(0, min(memory$free + memory$reserved, limit) - memory$used)
}

abort_no_room <- function(what, needed, room, device, cure) {
  size <- function(bytes) {
    format(
      structure(bytes, class = "object_size"), units = "auto", standard = "SI"
    )
  }
  rlang::abort(
    class = error_class("memory"), call = entry_frame(sys.parent()),
    c(
      paste0(
        what, " needs ", size(needed), " on ", device, ", which has ",
        size(room), " to spare."
      ),
      i = cure
    )
  )
}
