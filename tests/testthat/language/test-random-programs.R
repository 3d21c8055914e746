skip_on_cran() # many kernels to compile

# tools/fuzz.R tries other seeds.

test_on_devices("random programs give plain R's values", {
  # The time to compile grows faster than a kernel's size.
  for (batch in 0:2) {
    programs <- lapply(6 * batch + 1:6, random_program)
    expect_like_r(programs, program_data, program_par, device, tolerance = 1e-9)
  }
})

test_on_devices("random programs have numDeriv's gradients", {
  skip_if_not_installed("numDeriv")
  programs <- lapply(41:43, random_program)
  expect_derivatives(programs, program_data, program_par, device, order = 1L)
})

test_on_devices("random kernels leave their arrays as R does", {
  for (seed in 1:8) expect_random_kernel(seed, device)
})

test_on_devices("programs that the fuzzer once faulted give R's answers", {
  skip_if_not_installed("numDeriv")
  for (seed in c(1091, 1202)) expect_wide_program(seed, device)
})
