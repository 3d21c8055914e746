template:
  bootstrap: 5

navbar:
  structure:
    left: [intro, reference, articles, more]
  components:
    more:
      text: More
      menu:
        - { text: Installing, href: install.html }
        - { text: Benchmarks, href: benchmarks.html }
        - { text: Architecture, href: architecture.html }

articles:
  - title: Likelihoods and fits
    navbar: Likelihoods and fits
    contents: [fitting, likelihoods, subjects, mixed, bayes, scale]
  - title: Arrays and kernels
    navbar: Arrays and kernels
    contents: [rcudaenv, matmul, kernels, streams]
  - title: Agents
    navbar: Agents
    contents: [environments, training]

reference:
  - title: Write a likelihood
    desc: Compile a log-likelihood that is written in R, with its exact gradient and Hessian.
    contents:
      - cuda_loglik
      - update.cuda_loglik
      - cuda_language
      - normal_expectation
      - matrix_exp
      - ddirichlet
      - dlkj
      - cudaLog
  - title: Fit a model
    desc: Maximise your own likelihood or a ready-made one, and get tests and confidence intervals.
    contents:
      - cuda_mle
      - cuda_mle-methods
      - update.cuda_mle
      - profile.cuda_mle
      - cuda_delta
      - cuda_glm
      - cuda_multinom
      - cuda_mixture
  - title: Fit a mixed model
    desc: Fit random effects from one of lme4's formulas, or get those of your own likelihood.
    contents: [cuda_glmm, cuda_glmm-methods, predict.cuda_glmm, ranef.cuda_mle]
  - title: Sample a posterior
    desc: Draw from the posterior of your own model or a ready-made one, check it, and compare models.
    contents:
      - cuda_mcmc
      - cuda_mcmc_priors
      - summary.cuda_mcmc
      - plot.cuda_mcmc
      - loo.cuda_mcmc
      - cuda_mcmc-methods
      - cuda_mcmc-ecosystem
  - title: Fit many models, or use a cluster
    desc: Fit one model to many data sets or bootstrap resamples, or divide its rows among workers.
    contents: [cuda_mle_many, cuda_boot, cuda_boot-methods, cuda_workers, cuda_shards]
  - title: Compute on arrays
    desc: Keep data on a GPU, and use R's operators and linear algebra on them.
    contents:
      - cuda_array
      - cuda_empty
      - cuda_runif
      - cuda_arithmetic
      - cuda_map
      - cuda_matmul
      - cuda_dlpack
  - title: Write a kernel
    desc: Run your own function, in R or CUDA C, in many threads at once.
    contents: [cuda_kernel, cuda_threads, cuda_module, cuda_kernel_info]
  - title: Overlap and replay work
    desc: Run independent work concurrently on streams, record it in graphs, and time it.
    contents: [cuda_stream, cuda_pinned, cuda_capture, cuda_dot, cuda_sync, cuda_time]
  - title: Simulate agents
    desc: Write an agent-based model in R, and run many replicas of it together.
    contents:
      - cuda_env
      - cuda_envs
      - cuda_rollout
      - plot.cuda_env
      - cuda_env_spec
      - cuda_phases
      - cuda_actions
      - cuda_env_check
      - cuda_data
      - cuda_sample
  - title: Train agents
    desc: Learn and evaluate the agents' policies by reinforcement learning.
    contents: [cuda_train, cuda_policy, cuda_run, cuda_evaluate]
  - title: Devices and limits
    desc: Look up options, errors and limits, and check your GPUs and their memory.
    contents:
      - rcudaenv-package
      - cuda_limits
      - cuda_sitrep
      - cuda_available
      - cuda_memory
      - cuda_cache_clear
