test_that("the table of GPUs has its columns, with or without rows", {
  expect_named(cuda_devices(), c(
    "device", "name", "compute_capability", "memory", "multiprocessors",
    "max_threads_per_block", "max_threads_per_multiprocessor",
    "shared_memory_per_block", "shared_memory_per_multiprocessor"
  ))
})

test_that("a GPU is described as nvidia-smi describes it", {
  skip_without_gpu()
  skip_if(Sys.which("nvidia-smi") == "", "no nvidia-smi")
  query <- c("--query-gpu=name,compute_cap", "--format=csv,noheader")
  gpu <- cuda_devices()[1, ]
  expect_true(
    paste0(gpu$name, ", ", gpu$compute_capability) %in%
      system2("nvidia-smi", query, stdout = TRUE)
  )
  expect_identical(gpu$memory, cuda_memory("cuda:0")$total)
  expect_identical(gpu$max_threads_per_block, 1024L)
})

test_that("a GPU with a watchdog, and no pool or cooperative launch, works", {
  skip_without_gpu()
  skip_on_cran()
  work <- function(device) {
    options(rcudaenv.device = device)
    set.seed(1)
    a <- cuda_runif(c(3000, 3000))
    with_stream(cuda_stream(), for (i in 1:20) b <- a + i)
    y <- stats::rnorm(2e5)
    ll <- cuda_loglik(
      function(y, mu) -log(sum((y - mu)^2)),
      list(y = y, g = rep(1:2, 1e5)), c(mu = 1),
      group = "g"
    )
    list(
      sum(cuda_matmul(a, b, "grid")), sum(tcrossprod(a, b)), sum(a %*% b),
      ll$evaluate(order = 2), sum(cumsum(cuda_runif(1e8)))
    )
  }
  basic <- c(RCUDAENV_BASIC_GPU = "1")
  expect_equal(
    in_new_process(work, "cuda", env = basic), in_new_process(work, "cuda"),
    tolerance = 1e-12
  )
  seen <- in_new_process(env = basic, function() {
    total <- cuda_memory("cuda")$total
    for (i in 1:12) x <- cuda_zeros(floor(total / 50), device = "cuda")
    rm(x)
    gc()
    c(rcudaenv:::cpp_has_watchdog("cuda:0"), cuda_memory("cuda")$reserved)
  })
  expect_identical(seen, c(1, 0))
})

test_that("another library's context is current after every kind of call", {
  skip_without_gpu()
  skip_on_cran()
  # It makes a context at first, and then says whether that is still current.
  source <- adding_source("is_ours()", '
    #include <dlfcn.h>
    static void* ours;
    static bool is_ours() {
      void* driver = dlopen("libcuda.so.1", RTLD_NOW);
      auto create = (int (*)(void**, int, int)) dlsym(driver, "cuCtxCreate_v2");
      auto get = (int (*)(void**)) dlsym(driver, "cuCtxGetCurrent");
      if (!ours) create(&ours, 0, 0);
      void* current = nullptr;
      return get(&current) == 0 && current && current == ours;
    }
  ')
  seen <- in_new_process(function(source) {
    options(rcudaenv.device = utils::tail(cuda_devices()$device, 1))
    module <- rcudaenv:::cpp_load_module(source, "cpu")
    rcudaenv:::cpp_run_module(module, "add", 1)
    steps <- alist(
      open = x <- cuda_array(diag(2) + 1),
      algebra = stopifnot(all.equal(as.matrix(solve(x) %*% x), diag(2))),
      map = stopifnot(sum(x + 1) == 10),
      stream = with_stream(cuda_stream(), cuda_sync(cuda_record(cuda_event()))),
      graph = cuda_launch(cuda_capture(cuda_copy(x, x + 1))),
      pinned = cuda_pinned(1:3),
      error = try(cuda_empty(2^45), silent = TRUE),
      finalisers = list(rm(x), gc(), cuda_memory())
    )
    vapply(steps, function(step) {
      eval(step, globalenv())
      rcudaenv:::cpp_run_module(module, "add", 1) == 1
    }, NA)
  }, source)
  expect_identical(names(which(!seen)), character())
})

test_that("teams of many blocks finish beside other work, with many tasks", {
  skip_without_gpu()
  skip_on_cran()
  withr::local_seed(1)
  data <- list(y = rnorm(6e5), g = rep(1:3, 2e5))
  fn <- function(y, mu) -log(sum((y - mu)^2))
  ll <- cuda_loglik(fn, data, c(mu = 1), group = "g", device = "cuda")
  a <- cuda_runif(c(3000, 3000), device = "cuda")
  for (sets in c(1, 7, 40, 300)) {
    mu <- seq_len(sets) / sets
    with_stream(cuda_stream("cuda"), cuda_matmul(a, a, "grid"))
    expect_equal(
      unname(ll$value(matrix(mu))),
      vapply(mu, \(mu) sum(vapply(split(data$y, data$g), fn, 0, mu)), 0)
    )
  }
})

test_that("small uploads behind long work keep their values", {
  skip_without_gpu()
  skip_on_cran()
  a <- cuda_runif(c(4000, 4000), device = "cuda")
  cuda_matmul(a, a, "grid")
  arrays <- lapply(1:200, function(i) cuda_array(i + 1:5, device = "cuda"))
  expect_identical(lapply(arrays, as.vector), lapply(1:200, `+`, 1:5))
})
