test_on_devices("events order streams, and time them", {
  local_device(device)
  first <- cuda_stream()
  second <- cuda_stream()
  x <- cuda_zeros(10)
  start <- cuda_record(cuda_event(), first)
  slow_copy[1, 32, stream = first](1:10, x, 1e6)
  copied <- cuda_record(cuda_event(), first)
  cuda_wait(second, copied)
  after <- cuda_record(cuda_event(), second)
  expect_gt(cuda_elapsed(start, copied), 1e-3)
  expect_gte(cuda_elapsed(copied, after), 0)
  expect_identical(with_stream(second, sum(x)), 55)
  for (thing in list(first, copied, cuda_event())) {
    expect_identical(expect_invisible(cuda_sync(thing)), thing)
  }
  expect_argument_error(cuda_elapsed(start, cuda_event()), "must be recorded")
  expect_output(print(first), paste("<cuda_stream> on", device))
})

test_on_devices("streams that meet in an array need no event", {
  local_device(device)
  slow <- cuda_stream()
  quick <- cuda_stream()
  x <- cuda_array(as.double(1:10))
  y <- cuda_zeros(10)
  slow_copy[1, 32, slow](x, y, 1e6)
  with_stream(quick, cuda_copy(x, -1))
  doubled <- with_stream(quick, 2 * y)
  expect_identical(as.vector(doubled), 2 * 1:10)
  expect_identical(sum(x), -10)
})

test_on_devices("memory isn't reused while another stream needs it", {
  local_device(device)
  for (streams in list(1, 1:2)) {
    x <- cuda_array(as.double(1:1e4))
    copies <- lapply(streams, function(i) {
      stream <- cuda_stream()
      on.exit(cuda_free(stream))
      out <- cuda_like(x)
      slow_copy[1, 1, stream](x, out, 1e6 / i)
      out
    })
    cuda_free(x)
    others <- lapply(1:20, function(i) cuda_zeros(1e4))
    for (copy in copies) expect_identical(as.vector(copy), as.double(1:1e4))
  }
})

test_on_devices("with_stream() is undone by an error, and sets the device", {
  stream <- cuda_stream(device)
  local_device("cpu")
  expect_identical(with_stream(stream, cuda_zeros(1))@device, device)
  expect_error(with_stream(stream, stop("oops")), "oops")
  expect_identical(getOption("rcudaenv.device"), "cpu")
  expect_identical(cpp_enter_stream(stream), 0)
  cpp_leave_stream(device, 0)
})

test_on_devices("pinned arrays go both ways, and wait for their copies", {
  local_device(device)
  host <- cuda_pinned(matrix(1:6, 2), "float")
  expect_output(print(host), paste("float .2 x 3. pinned for", device))
  x <- cuda_like(host)
  y <- cuda_like(host)
  with_stream(cuda_stream(), {
    slow_copy[1, 1](y, y, 1e6)
    cuda_copy(x, host)
  })
  cuda_copy(host, 6:1)
  with_stream(cuda_stream(), {
    slow_copy[1, 1](x + host, y, 1e6)
    cuda_copy(host, y)
  })
  expect_identical(as.matrix(host), matrix(7, 2, 3))
  cuda_free(host)
  expect_failure_of(as.matrix(host), "freed", "array")
})

test_that("freed, saved and wrong streams and events are errors", {
  stream <- cuda_stream()
  event <- cuda_event()
  saved <- reread(stream)
  expect_failure_of(cuda_sync(saved), "another R process", "array")
  expect_argument_error(cuda_record(stream, event), "`event` must be")
  expect_argument_error(cuda_wait(event, stream), "`stream` must be")
  expect_argument_error(with_stream(NULL, 1), "`stream` must be")
  for (thing in list(stream, event, stream)) cuda_free(thing)
  expect_output(print(event), "<cuda_event> freed")
  expect_failure_of(with_stream(stream, 1), "<cuda_stream> was freed", "array")
  expect_failure_of(cuda_record(event), "<cuda_event> was freed", "array")
  expect_failure_of(adding_kernel[1, 1, stream](1, 1, 1), "freed", "array")
})

test_that("a GPU's streams overlap, and R doesn't wait for them", {
  skip_without_gpu()
  local_device("cuda")
  x <- cuda_zeros(1)
  y <- cuda_zeros(1)
  host <- cuda_pinned(1)
  slow <- cuda_stream()
  quick <- cuda_stream()
  slow_copy[1, 1, slow](x, cuda_like(x), 3e6)
  last <- cuda_record(cuda_event(), slow)
  with_stream(quick, cuda_copy(y, host))
  first <- cuda_record(cuda_event(), quick)
  expect_gt(cuda_elapsed(first, last), 0)
})
