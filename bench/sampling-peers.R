# The peers of sampling.R, which says what they take and return.

sample_numpyro <- function(problem, run, is_cold) {
  folder <- tempfile()
  dir.create(folder)
  on.exit(unlink(folder, recursive = TRUE))
  for (name in names(problem$data)) {
    writeBin(as.double(t(problem$data[[name]])), file.path(folder, name))
  }
  said <- system2(
    Sys.getenv("PYTHON", "python3"),
    c(
      "bench/bayes_numpyro.py", shQuote(folder), problem$model,
      run$chains, run$metric, run$draws
    ),
    stdout = TRUE, env = "LD_LIBRARY_PATH=" # R's could hide Python's own
  )
  stopifnot("NumPyro failed" = is.null(attr(said, "status")))
  writeLines(head(said, -1))
  found <- scan(text = tail(said, 1), quiet = TRUE)
  shape <- c(run$draws, run$chains, sum(lengths(problem$start)))
  draws <- readBin(file.path(folder, "draws"), "double", prod(shape))
  dim(draws) <- shape
  list(
    seconds = found[2] + if (is_cold) found[1] else 0,
    draws = draws, divergent = found[3]
  )
}

# A model takes a minute to compile, so it is kept between processes.
compile_stan <- function(file) {
  folder <- tools::R_user_dir("rcudaenv.bench", "cache")
  key <- paste(packageVersion("rstan"), tools::md5sum(file), sep = "-")
  kept <- file.path(folder, key)
  if (file.exists(kept)) {
    return(readRDS(kept))
  }
  # Eigen must align vectors as in rstan's own library, or a chain can crash.
  flags <- "-O3 -march=native -DEIGEN_MAX_ALIGN_BYTES=16 -w"
  makevars <- tempfile()
  writeLines(sprintf("CXX%dFLAGS = %s", c(14, 17), flags), makevars)
  Sys.setenv(R_MAKEVARS_USER = makevars)
  # Debian's BH is empty, and leaves the headers to the system's Boost.
  boost <- system.file("include", package = "BH")
  if (!nzchar(boost)) boost <- "/usr/include"
  compiled <- rstan::stan_model(file, boost_lib = boost)
  dir.create(folder, showWarnings = FALSE, recursive = TRUE)
  saveRDS(compiled, kept)
  compiled
}

# rstan can't load one model twice in a process.
stan_models <- new.env()
stan_model <- function(name) {
  if (is.null(stan_models[[name]])) {
    stan_models[[name]] <- compile_stan(sprintf("bench/%s.stan", name))
  }
  stan_models[[name]]
}

sample_stan <- function(problem, run, is_cold) {
  stopifnot("Stan has no cold start" = !is_cold)
  model <- stan_model(problem$model)
  x <- problem$data$x
  data <- c(problem$data, n = nrow(x), k = ncol(x))
  metric <- c(diagonal = "diag_e", dense = "dense_e")[[run$metric]]
  sample <- function(...) {
    rstan::sampling(model, data, seed = 1, refresh = 0, ...)
  }
  suppressWarnings(sample(chains = 1, iter = 2)) # which loads the model
  seconds <- system.time(
    fit <- sample(
      chains = run$chains, iter = 1000 + run$draws, warmup = 1000, cores = 2,
      control = list(metric = metric)
    )
  )[["elapsed"]]
  note("The peer is rstan ", format(packageVersion("rstan")), ".")
  list(
    seconds = seconds, draws = as.array(fit, pars = names(problem$start)),
    divergent = rstan::get_num_divergent(fit)
  )
}
