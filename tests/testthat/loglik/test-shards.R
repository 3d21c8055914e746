cl <- local_cluster(3)
data <- visits()
data <- data[order(data$clinic), ]
rownames(data) <- NULL

# Runs `code` with `workers` as NULL, and as a cluster.
test_both_ways <- function(description, code) {
  code <- substitute(code)
  for (workers in list(NULL, cl)) {
    env <- list2env(list(workers = workers), parent = parent.frame())
    name <- paste0(description, " [", length(workers), " workers]")
    eval(call("test_that", name, code), env)
  }
}

in_memory <- function(parts) cuda_shards(parts, identity)

test_both_ways("files give the answer of their rows together", {
  folder <- withr::local_tempdir()
  parts <- c(split(data, ~clinic), list(empty = data[0, ]))
  for (name in names(parts)) {
    write.csv(parts[[name]], file.path(folder, name), row.names = FALSE)
  }
  path_of <- function(name) file.path(folder, name)
  shards <- cuda_shards(names(parts), function(name) read.csv(path_of(name)))
  expect_output(print(shards), "8 parts.*shard 2 \\(\"b\"\\)")
  formula <- ~ age + clinic
  ll <- poisson_loglik(shards, formula, 8, weights = "n", workers = workers)
  expect_poisson(ll, data, formula, data$n)
  expect_equal(ll$column_names$x, colnames(model.matrix(formula, data)))
  expect_poisson(update(ll, data = shards, weights = NULL), data, formula)
})

test_both_ways("terms that depend on all the rows are those of the whole", {
  data$year <- 5 + match(data$clinic, letters) %/% 3 * 4
  data$gaps <- replace(data$age, 700, NA)
  data$own <- C(factor(data$arm), sum)
  shards <- in_memory(split(data, ~year))
  formulas <- c(
    ~ scale(age) + poly(year, 2), ~ splines::ns(age, 3), ~ age + factor(year),
    ~ I(year - mean(year)) + I(age > median(age)) + cut(age, 2),
    ~ ifelse(is.na(gaps), mean(gaps, na.rm = TRUE), gaps) + own,
    ~ relevel(factor(year), "9") + as.integer(factor(clinic))
  )
  for (formula in formulas) {
    expect_silent(ll <- poisson_loglik(shards, formula, workers = workers))
    expect_poisson(ll, data, formula)
  }

  ll <- poisson_loglik(shards, formulas[[1]], workers = workers)
  late <- update(ll, in_memory(split(data, ~year)[2:3]))
  expect_equal(late$rows(1:4), ll$rows(1:4)[data$year > 5])
  expect_argument_error(
    poisson_loglik(shards, ~absent, 2, workers = workers), "'absent' not found"
  )
})

# The model matrix of the parts is that of their rows together.
expect_design <- function(parts, formula, workers) {
  x <- model.matrix(formula, do.call(rbind, parts))
  ll <- cuda_loglik(
    function(x, beta) x %*% beta, in_memory(parts),
    list(beta = numeric(ncol(x))),
    design = list(x = formula), workers = workers
  )
  expect_equal(ll$column_names$x, colnames(x))
  expect_equal(c(ll$scores()), c(x))
}

test_both_ways("times have one unit and one format in all shards", {
  first <- as.POSIXct("2020-01-01", tz = "UTC")
  parts <- list(
    data.frame(start = first, end = first + c(30, 7200), wait = 1:2),
    data.frame(start = first, end = first + c(1, 2) * 86400, wait = c(1.5, 2))
  )
  parts[[1]]$wait <- as.difftime(parts[[1]]$wait, units = "days")
  parts[[2]]$wait <- as.difftime(parts[[2]]$wait, units = "hours")
  expect_design(parts, ~ as.numeric(end - start) + wait, workers)
  expect_design(parts, ~ I(end - first) + log(as.numeric(end - first)), workers)
  expect_design(parts, ~ factor(end), workers)
})

test_both_ways("other packages' classes last through shards", {
  skip_without("zoo", "haven", "bit64")
  month <- zoo::as.yearmon(2020 + c(0, 1, 1, 2) / 12)
  parts <- split(data.frame(month), c(1, 1, 2, 2))
  expect_design(parts, ~ grepl("Feb", as.character(month)), workers)
  expect_design(parts, ~ factor(month), workers)

  long <- bit64::as.integer64("1234567890123456789")
  parts <- list(
    data.frame(id = 1:2, arm = haven::labelled(c(1, 1), c(low = 1))),
    data.frame(id = long + 0:1, arm = haven::labelled(c(2, 1), c(high = 2)))
  )
  design <- list(x = ~ I(haven::as_factor(arm) == "high") + I(id == long) - 1)
  ll <- cuda_loglik(
    function(x, beta) sum(x %*% beta), in_memory(parts),
    list(beta = c(0, 1, 5)), design,
    group = "id", workers = workers
  )
  expect_equal(ll$rows(), setNames(c(0, 0, 6, 0), c(1:2, paste(long + 0:1))))

  parts[[1]]$arm <- structure(1:2, class = "percent")
  parts[[2]]$arm <- structure(1:2, class = "fraction")
  expect_argument_error(
    expect_design(parts, ~ as.numeric(arm), workers), "<percent> in shard 1"
  )
})

test_both_ways("contrasts hold for all shards, or the odd one is named", {
  part <- function(count, contrasts = contr.sum(count)) {
    data.frame(f = `attr<-`(factor(letters[1:count]), "contrasts", contrasts))
  }
  for (odd in list(part(5), part(3, contr.helmert(3)), part(3, NULL))) {
    expect_argument_error(
      poisson_loglik(
        in_memory(lapply(list(part(3), odd), cbind, y = 1)), ~f, 3,
        workers = workers
      ),
      "`f` has other contrasts in shard 2"
    )
  }

  rlang::local_bindings(.env = globalenv(), contr_own = function(n, ...) {
    2 * contr.sum(n)
  })
  withr::local_options(contrasts = c("contr_own", "contr.poly"))
  parts <- list(part(2, NULL), part(3, NULL))
  expect_design(parts, ~ f + I(f == "a"), workers)
})

test_both_ways("a factor may have one level in each shard", {
  shards <- in_memory(lapply(split(iris, ~Species), droplevels))
  fn <- function(Species, m) m[Species] # nolint: object_name_linter.
  ll <- cuda_loglik(fn, shards, list(m = 1:3), workers = workers)
  expect_equal(ll$rows(), as.double(iris$Species))
})

test_that("`read` has its variables on workers, however it names them", {
  skip_if_not_installed("data.table")
  dropped <- NULL
  k <- 3
  twice <- function(x) 2 * x
  plus_one <- function(x) x + 1
  steps <- list(first = function(x) twice(x))
  read <- function(i) {
    table <- data.table::data.table(id = c(1, 1, 2), a = i + length(dropped))
    table <- unique(table, by = "id")
    a <- model.frame(~ I(a * k), table)[[1]]
    list(a = do.call("plus_one", list(steps$first(a))))
  }
  shards <- cuda_shards(1:2, read)
  ll <- cuda_loglik(function(a, m) a * m, shards, c(m = 1), workers = cl)
  expect_equal(ll$rows(), c(7, 7, 13, 13))
})

test_both_ways("factors share their levels, and blank columns take a type", {
  parts <- list(
    data.frame(f = factor(c(10, 9)), x = 1:2, t = c("u", "v")),
    data.frame(f = factor(2), x = 0.5, t = NA),
    data.frame(f = factor(c(9, 30)), x = NA, t = "w")
  )
  fn <- function(f, x, t, a) {
    a * as.integer(f) + (if (is.na(x)) 0 else x) + 100 * (t %in% "w")
  }
  ll <- cuda_loglik(fn, in_memory(parts), c(a = 10), workers = workers)
  expect_equal(ll$rows(), c(31, 22, 10.5, 120, 140))
})

test_both_ways("shards that disagree are named", {
  refused <- function(second, pattern) {
    shards <- in_memory(list(good = data[1:9, ], bad = second))
    expect_argument_error(poisson_loglik(shards, workers = workers), pattern)
  }
  refused(data[names(data) != "age"], '`age`.*not in shard 2 \\("bad"')
  refused(transform(data, y = paste(y)), "`y` is numbers.* text in shard 2")
  refused(NULL, "shard 2.*must return a data frame")
  refused(list(y = 1:2, age = 1, arm = "a"), "shard 2.*same number of rows")
  expect_argument_error(
    poisson_loglik(cuda_shards("{x}", stop), workers = workers), '"\\{x\\}"'
  )
  data$age[200] <- NA
  shards <- in_memory(list(data[1:150, ], data[-(1:150), ]))
  expect_error(
    poisson_loglik(shards, workers = workers),
    "row 200, which is row 50 of\\s+shard 2"
  )
})

test_both_ways("groups may interleave, but not be split", {
  skip_if_not_installed("numDeriv")
  by_subject <- function(parts, ...) {
    cuda_loglik(
      subject_term, in_memory(parts), c(a = 0, b = 0), ...,
      group = "id", workers = workers
    )
  }
  expect_subjects(by_subject(split(data, ~clinic)), data)
  expect_argument_error(
    by_subject(split(data, ~arm)), 'Group \\d+ is in both shard 1 \\("drug"'
  )
  data$age[data$id == 20][1] <- NA
  data$id[5] <- NA
  ll <- suppressMessages(by_subject(split(data, ~clinic), na.action = na.omit))
  expect_subjects(ll, data[data$id %in% setdiff(1:300, 20), ])
})

test_both_ways("fits of shards are those of the whole", {
  shards <- in_memory(split(data, ~clinic))
  work <- function(data, workers) {
    fit <- cuda_mle(poisson_loglik(data, workers = workers))
    list(
      coef(fit), withr::with_seed(1, cuda_boot(fit, 10, "id")),
      cuda_mle_many(
        poisson_row, data, list(beta = numeric(4)), "n",
        design = list(x = ~ age + arm), workers = workers
      )
    )
  }
  expect_equal(work(shards, workers), work(data, NULL), tolerance = 1e-7)
})

test_that("a saved fit of workers' shards has no rows, and says so", {
  ll <- poisson_loglik(in_memory(split(data, ~clinic)), workers = cl)
  fit <- cuda_mle(ll)
  saved <- reread(fit)
  expect_null(saved$likelihood$data)
  expect_equal(summary(saved), summary(fit))
  expect_error(cuda_boot(saved), "again", class = "rcudaenv_error_no_data")
  expect_equal(coef(update(saved, ll = ll, start = saved$par)), coef(fit))
})

test_that("cuda_shards() checks its arguments", {
  expect_argument_error(cuda_shards(character(), identity), "is empty")
  expect_argument_error(cuda_glm(y ~ age, data = in_memory(1)), "cuda_shards")
  expect_argument_error(cuda_shards(data, identity), "`items`")
  expect_argument_error(cuda_shards(1:2, "read.csv"), "`read`")
})
