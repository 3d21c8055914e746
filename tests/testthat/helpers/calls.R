# One small, correct call of everything that users can call. The tests of bad
# arguments spoil these, and tools/torture.R runs them as they are.

# What the calls refer to.
object_recipes <- alist(
  v = cuda_array(c(1, 4, 9, 16)),
  mask = v > 2,
  out = cuda_like(v),
  m = cuda_array(matrix(c(2, 1, 1, 3), 2)),
  rows = data.frame(
    y = c(2, 0, 3, 1, 5, 4, 9, 7), z = c(1, 2, 4, 3, 2, 5, 8, 6),
    g = factor(rep(1:2, 4))
  ),
  row = function(y, mu) -(y - mu)^2,
  twice = function(x) 2 * x,
  ll = cuda_loglik(row, rows, c(mu = 1)),
  fit = cuda_mle(ll),
  profiled = profile(fit),
  boot = cuda_boot(fit, 50),
  glm = cuda_glm(y ~ z, "poisson", rows),
  multinom = cuda_multinom(g ~ z, rows),
  clustered = transform(rows, g = gl(4, 2)),
  glmm = cuda_glmm(y ~ 1 + (1 | g), "poisson", clustered),
  sloped = suppressWarnings(
    cuda_glmm(y ~ z + I(z^2) + (1 | g), "poisson", clustered)
  ),
  prior = function(mu) -mu^2,
  latent = cuda_mle(cuda_loglik(
    function(y, mu, a) -(y - mu - a)^2, rows, c(mu = 1, a = 0),
    prior = prior, random = "mu"
  )),
  mcmc = suppressWarnings(cuda_mcmc(ll, chains = 2, draws = 50)),
  mixture = cuda_mixture(rows$y, 2, "poisson", starts = 2),
  mapped = cuda_vectorize(twice),
  kernel = cuda_kernel(function(x, by) {
    for (i in grid_stride(length(x))) x[i] <- by * x[i]
  }),
  code = "__constant__ double by;
    __global__ void fill(double* x, int n) { x[0] = n + by; }",
  module = cuda_module(code),
  stream = cuda_stream(),
  event = cuda_record(cuda_event()),
  graph = cuda_capture(cuda_copy(cuda_like(v), v)),
  node = cuda_node(cuda_graph(), cuda_clone(v)),
  phase = per_agent(function(i, x) list(x = x[i] + runif(1))),
  state = list(agent = list(x = 0)),
  spec = cuda_env_spec(2, 3, state, phase),
  env = cuda_env("CartPole-v1", 2),
  snapshot = env$snapshot(),
  rollout = env$rollout(3, log = 1),
  run = cuda_train(env, iterations = 1, steps = 4, progress = FALSE),
  store = {
    store <- cuda_data(2, 1, 3)
    store$add("x", c(1, 2), "double", reset = TRUE, log = TRUE)
    store$add("by", 1, "double")
    store$log(0)
    store
  }
)

# Each is made when it is first used.
call_objects <- function(parent = globalenv()) {
  objects <- new.env(parent = parent)
  for (name in names(object_recipes)) {
    do.call(delayedAssign, list(name, object_recipes[[name]], objects, objects))
  }
  objects
}

array_calls <- alist(
  cuda_array(1:3), cuda_empty(2), cuda_zeros(2), cuda_like(v), cuda_clone(v),
  cuda_copy(out, v), cuda_free(cuda_like(v)), cuda_pinned(1:3),
  cuda_runif(2), cuda_rnorm(2), cuda_map(twice, v), cuda_vectorize(twice),
  mapped(v), cuda_matmul(m, m), cuda_sample(matrix(0.5, 2, 2)),
  cuda_sample(logits = matrix(0, 2, 2)), cuda_sample(mean = matrix(0, 2, 2)),
  v[2:3], m[1, 2, drop = FALSE], v[[2]], v[mask], `[<-`(v, 2, value = 0),
  `[[<-`(v, 2, value = 0), `dim<-`(v, c(2, 2)), `names<-`(v, letters[1:4]),
  `dimnames<-`(m, list(1:2, 1:2)), v + v, log(v, 2), cumsum(v), sum(v, 1),
  prod(v), range(v, na.rm = TRUE), mean(v), anyNA(v), is.na(v), is.nan(v),
  is.finite(v), is.infinite(v), na.omit(v), rep(v, 2), c(v, v), cbind(v, v),
  rbind(v, v), t(m), drop(m), diag(m), rowSums(m), colSums(m), rowMeans(m),
  colMeans(m), m %*% m, crossprod(m, m), tcrossprod(m, m), solve(m, m), chol(m),
  backsolve(m, m), forwardsolve(m, m), as.vector(v), as.double(v),
  as.integer(v), as.logical(v), as.character(v), as.list(v), as.array(v),
  as.matrix(v), length(v), dim(m), dimnames(m), names(v), xtfrm(v),
  all.equal(v, v), format(v), summary(v), quantile(v, 0.5), print(v), show(v)
)

runtime_calls <- alist(
  cuda_available(), cuda_devices(), cuda_sitrep(), cuda_memory(), cuda_sync(v),
  cuda_sync(stream), cuda_sync(event), cuda_sync(graph),
  cuda_time(cuda_clone(v), 1), cuda_stream(), cuda_event(),
  with_stream(stream, 1), cuda_record(cuda_event()), cuda_wait(stream, event),
  cuda_elapsed(event, event), cuda_capture(cuda_clone(v)), cuda_graph(),
  cuda_node(cuda_graph(), cuda_clone(v)), cuda_launch(graph), cuda_dot(graph),
  c(node, node), plot(graph), print(graph), print(node), print(stream),
  print(event), cuda_kernel(twice), cuda_kernel_info(kernel, v, 1),
  kernel[1, 4, shared = 0](out, 1), kernel[n = 2](c(1, 2), 3),
  print(kernel), print(cuda_kernel_info(kernel, v, 1)), cuda_module(code),
  module$fill[1, 1](out, 2), module[["by"]], module$by,
  `[[<-`(module, "by", 1), `$<-`(module, "by", 1), as.list(module),
  length(module), names(module), str(module), print(module)
)

fit_calls <- alist(
  cudaLog(1, 1, 1:3), cudaLog(list(1, 2), list(1, 2), v),
  cuda_loglik(row, rows, c(mu = 1)), ll$value(2), ll$gradient(2), ll$hessian(2),
  ll$evaluate(2), ll$rows(2), ll$scores(2), ll$code(), print(ll$code()),
  print(ll), update(ll, data = rows), cuda_shards(1:2, function(i) rows),
  print(cuda_shards(1:2, identity)), halton_normal(3), matrix_exp(diag(2)),
  normal_expectation(exp), cuda_mle(ll), cuda_delta(fit, function(mu) mu^2),
  cuda_mle_many(row, rows, c(mu = 1), "g"), coef(fit), vcov(fit), nobs(fit),
  logLik(fit), confint(fit), anova(fit, fit), update(fit, start = c(mu = 2)),
  print(fit), summary(fit), print(summary(fit)), profile(fit),
  confint(profiled), plot(profiled), cuda_boot(fit, 5), coef(boot), vcov(boot),
  confint(boot), summary(boot), as.data.frame(boot), plot(boot), print(boot),
  cuda_glm(y ~ z, "poisson", rows),
  cuda_glm_fit(cbind(1, rows$z), rows$y, "poisson"), vcov(glm), nobs(glm),
  logLik(glm), extractAIC(glm), confint(glm), anova(glm, glm), predict(glm),
  update(glm, y ~ 1), summary(glm), print(glm), print(summary(glm)),
  glm$residuals, glm[["residuals"]], cuda_multinom(g ~ z, rows), coef(multinom),
  predict(multinom), fitted(multinom), residuals(multinom),
  update(multinom, g ~ 1), cuda_mixture(rows$y, 2, "poisson", starts = 2),
  predict(mixture), fitted(mixture), update(mixture, k = 1), plot(mixture),
  print(mixture), BIC(fit), model.frame(glm), simulate(glm), drop1(glm),
  hatvalues(glm), influence(glm), summary(glm)$deviance,
  summary(glm)[["deviance"]]
)

mixed_calls <- alist(
  cuda_loglik(row, rows, c(mu = 1), prior = prior), ranef(latent), AIC(latent),
  ddirichlet(c(0.5, 0.5), 2), dlkj(diag(2), 2), dwishart(diag(2), 3, diag(2)),
  cuda_mcmc(ll, 2, 10, 20), print(mcmc), summary(mcmc), print(summary(mcmc)),
  summary(mcmc)[1, 2:3], plot(mcmc), as.array(mcmc), as.matrix(mcmc),
  as.data.frame(mcmc), coef(mcmc), vcov(mcmc), confint(mcmc), nobs(mcmc),
  cuda_glmm(y ~ 1 + (1 | g), "poisson", clustered), fixef(glmm), ranef(glmm),
  VarCorr(glmm), coef(glmm), vcov(glmm), sigma(glmm), confint(glmm),
  logLik(glmm), nobs(glmm), deviance(glmm), df.residual(glmm), extractAIC(glmm),
  anova(glmm, glmm), update(glmm, y ~ (1 | g)), formula(glmm), terms(glmm),
  family(glmm), weights(glmm), model.frame(glmm), model.matrix(glmm),
  predict(glmm), fitted(glmm), residuals(glmm), simulate(glmm), summary(glmm),
  print(glmm), print(summary(glmm)), plot(glmm), print(ranef(glmm)),
  plot(ranef(glmm)), as.data.frame(ranef(glmm)), print(VarCorr(glmm)),
  as.data.frame(VarCorr(glmm))
)

env_calls <- alist(
  discrete_actions(2), continuous_actions(-1, 1), format(discrete_actions(2)),
  print(discrete_actions(2)), per_agent(twice), per_cell(twice), per_env(twice),
  print(phase), print(phase$fn), cuda_env_spec(2, 3, state, phase), print(spec),
  cuda_env(spec, 2), cuda_env_check(spec, steps = 1),
  print(cuda_env_check(spec, steps = 1)), env$reset(), env$step(matrix(1, 2)),
  env$rollout(2), env$pull("x"), env$push("x", 0), env$array("x"),
  env$snapshot(), env$restore(snapshot), print(env), plot(env), print(snapshot),
  print(rollout), plot(rollout), as.data.frame(rollout), cuda_policy(1),
  print(cuda_policy(1)),
  cuda_train(env, iterations = 1, steps = 4, progress = FALSE),
  cuda_evaluate(run, env, 2), predict(run, numeric(4)), print(run), plot(run),
  cuda_data(2, 1, 3), cuda_data(2, 1, 3)$add("x", 1:2), store$push("x", 1:2),
  store$pull("x"), store$array("x"), store$reset(1), store$log(0),
  store$pull_log("x"), store$module(code), store$launch(kernel), print(store),
  add_at(1, 1)
)

# The methods of other packages' generics.
suggested_calls <- alist(
  posterior::as_draws(mcmc), posterior::as_draws_array(mcmc),
  posterior::as_draws_df(mcmc), posterior::as_draws_list(mcmc),
  posterior::as_draws_matrix(mcmc), posterior::as_draws_rvars(mcmc),
  bayesplot::nuts_params(mcmc), bayesplot::log_posterior(mcmc),
  bayesplot::rhat(mcmc), bayesplot::neff_ratio(mcmc), generics::tidy(mcmc),
  generics::glance(mcmc), loo::loo(mcmc), loo::waic(mcmc),
  sandwich::estfun(fit), sandwich::bread(fit), lmtest::coeftest(fit),
  car::linearHypothesis(fit, "mu = 0"), generics::tidy(fit),
  generics::tidy(glm), generics::glance(fit), generics::glance(glm),
  broom::augment(glm, newdata = rows), lmtest::lrtest(fit, fit),
  lmtest::lrtest(glm, glm), insight::get_df(glm),
  insight::get_predicted_ci(glm, 1:2, ci = NULL), performance::r2(glm),
  parameters::degrees_of_freedom(glm), parameters::ci(glm, method = "wald"),
  parameters::model_parameters(glm, ci = NULL), sandwich::estfun(glm),
  sandwich::vcovHC(glm), generics::tidy(glmm), generics::glance(glmm),
  generics::augment(glmm), lmtest::lrtest(glmm, glmm), lme4::getME(glmm, "X"),
  car::Anova(sloped), car::vif(sloped),
  car::linearHypothesis(sloped, "z = 0"), insight::find_formula(glmm),
  insight::model_info(glmm), insight::get_data(glmm), insight::get_varcov(glmm),
  insight::get_parameters(glmm), insight::get_loglikelihood(glmm),
  insight::get_deviance(glmm), insight::is_converged(glmm),
  insight::get_variance(glmm), performance::check_singularity(glmm),
  performance::check_convergence(glmm), performance::check_overdispersion(glmm),
  performance::r2(glmm), performance::model_performance(glmm)
)

# These work only inside compiled code, for another kind of model, or never.
refused_calls <- alist(
  thread_idx(), block_idx(), block_dim(), grid_dim(), global_idx(), grid_size(),
  grid_stride(1), shared_array(1), sync_threads(), atomic_add(v, 1, 1),
  atomic_min(v, 1, 1), atomic_max(v, 1, 1), fitted(fit),
  residuals(fit), formula(fit), `$<-`(env, "n_envs", 1), cuda_from_dlpack(1),
  cuda_dlpack(1), fitted(mcmc), residuals(mcmc), fixef(mcmc), ranef(mcmc)
)

# Lists and dots, whose elements are arguments too.
nested_calls <- alist(
  cuda_loglik(row, list(y = 1:2), list(mu = 1)),
  cuda_loglik(
    function(y, x, b) -(y - x %*% b)^2, rows, list(b = 1:2), list(x = ~z)
  ),
  ll$value(list(mu = 1)),
  cuda_mle(
    ll, list(mu = 1), list(mu = 0),
    control = list(maxit = 9, epsilon = 1e-9, trace = FALSE, progress = FALSE)
  ),
  cuda_mle(ll, constraints = list(mu = "ordered")), cuda_mcmc(mcmc, draws = 5),
  cuda_mcmc(
    ll, 2, 10, 20,
    constraints = list(mu = "ordered"),
    start = list(list(mu = 1), list(mu = 2)),
    control = list(adapt_delta = 0.9, max_treedepth = 5, metric = "dense")
  ),
  cuda_mle(ll, fixed = list(mu = 1)), cuda_mle(ll, starts = list(1, 2)),
  cuda_delta(fit, function(mu, z) mu * z, list(z = 1)),
  cuda_glm(y ~ z, "poisson", list(y = c(1, 3, 2), z = 1:3), maxit = 9),
  cuda_glm(y ~ g, "poisson", rows, contrasts = list(g = "contr.sum")),
  predict(glm, list(z = 1), se.fit = TRUE), predict(multinom, list(z = 1)),
  cuda_env_spec(2, 3, list(agent = list(x = 0)), list(phase), list(size = 1)),
  cuda_env_spec(2, 3, state, phase, types = list(x = "float")),
  cuda_env("CartPole-v1", 2, list(episode_length = 5)), env$reset(list(x = 0)),
  cuda_train(
    env,
    iterations = 1, steps = 4, progress = FALSE, policies = list(all = 1),
    learning_rate = 0.1, entropy = 0, gamma = 1, lambda = 1, value_weight = 1,
    max_grad_norm = 1, normalise = TRUE, epochs = 1, minibatches = 1, clip = 1
  )
)

working_calls <- c(
  array_calls, runtime_calls, fit_calls, mixed_calls, env_calls, nested_calls
)
