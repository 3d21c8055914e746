# What the plot methods have in common.

# Readers with any common colour blindness can tell these apart.
two_colours <- c("#D55E00", "#0072B2")

# Divides the page into `count` panels, until the caller returns.
local_panels <- function(count, title, frame = parent.frame()) {
  old <- graphics::par(
    mfrow = rev(grDevices::n2mfrow(count)), mar = c(4, 4, 2, 1),
    oma = c(0, 0, 2, 0)
  )
  finish <- function() {
    graphics::title(title, outer = TRUE, line = 0.3)
    graphics::par(old)
  }
  do.call(on.exit, list(as.call(list(finish)), add = TRUE), envir = frame)
}

# Starts a panel whose axes cover the finite values of `x` and `y`.
new_panel <- function(x, y, xlab, ylab, ...) {
  plot(
    finite_range(x), finite_range(y),
    type = "n", xlab = xlab, ylab = ylab, ...
  )
}

finite_range <- function(x) {
  if (any(is.finite(x))) range(x, finite = TRUE) else 0:1
}
