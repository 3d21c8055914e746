# Finds both roots of a million quadratic equations, to show streams, events and
# graphs. Elementwise kernels run on two streams, and events keep them in order.
# That work is captured in a graph, which is then replayed on a third stream.
library(rcudaenv)

n <- 1e6
a <- cuda_runif(n, 1, 2)
b <- cuda_runif(n, 5, 6)
c0 <- cuda_runif(n, 1, 2)
square <- cuda_like(a)
product <- cuda_like(a)
root <- cuda_like(a)
centre <- cuda_like(a)
low <- cuda_like(a)
high <- cuda_like(a)

# Makes a kernel that computes out = f(x, y), element by element.
elementwise <- function(f) {
  cuda_kernel(function(x, y, out) {
    for (i in grid_stride(length(out))) out[i] <- f(x[i], y[i])
  })
}
multiply <- elementwise(function(x, y) x * y)
discriminant <- elementwise(function(bb, ac) sqrt(bb - 4 * ac))
halve <- elementwise(function(x, a) x / (2 * a))
minus_sum <- elementwise(function(x, y) -x - y)
difference <- elementwise(function(x, y) y - x)

first <- cuda_stream()
second <- cuda_stream()

# Makes later work on the stream `to` wait for all that is queued on `from`.
hand_over <- function(from, to) cuda_wait(to, cuda_record(cuda_event(), from))

graph <- cuda_capture(stream = first, {
  hand_over(first, second)
  multiply[n = n, stream = first](b, b, square)
  multiply[n = n, stream = second](a, c0, product)

  hand_over(second, first)
  discriminant[n = n, stream = first](square, product, root)
  halve[n = n, stream = first](root, a, root)
  halve[n = n, stream = second](b, a, centre)

  hand_over(first, second)
  hand_over(second, first)
  minus_sum[n = n, stream = first](centre, root, low)
  difference[n = n, stream = second](centre, root, high)
  hand_over(second, first)
})
cuda_free(first)
cuda_free(second)
print(graph)

third <- cuda_stream()
for (shift in 0:1) {
  cuda_copy(b, b + shift)
  cuda_launch(graph, third)
  cuda_sync(third)
  residual <- function(x) max(abs((a * x + b) * x + c0))
  cat("Largest residuals:", residual(low), residual(high), "\n")
}
