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
    contents: [fitting, likelihoods, subjects, scale]
  - title: Arrays and kernels
    navbar: Arrays and kernels
    contents: [rcudaenv, matmul, kernels, streams]
  - title: Agents
    navbar: Agents
    contents: [environments, training]

reference:
  - title: Write a likelihood
    contents:
      - cuda_loglik
      - update.cuda_loglik
      - cuda_language
      - normal_expectation
      - matrix_exp
      - cudaLog
  - title: Fit a model
    contents:
      - cuda_mle
      - cuda_mle-methods
      - update.cuda_mle
      - profile.cuda_mle
      - cuda_delta
      - cuda_glm
      - cuda_multinom
      - cuda_mixture
  - title: Fit many, or use many machines
    contents: [cuda_mle_many, cuda_boot, cuda_boot-methods, cuda_workers, cuda_shards]
  - title: Compute on arrays
    contents:
      - cuda_array
      - cuda_empty
      - cuda_runif
      - cuda_arithmetic
      - cuda_map
      - cuda_matmul
      - cuda_dlpack
  - title: Write a kernel
    contents: [cuda_kernel, cuda_threads, cuda_module, cuda_kernel_info]
  - title: Overlap and replay work
    contents: [cuda_stream, cuda_pinned, cuda_capture, cuda_dot, cuda_sync, cuda_time]
  - title: Simulate agents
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
    contents: [cuda_train, cuda_policy, cuda_run, cuda_evaluate]
  - title: Devices and limits
    contents:
      - rcudaenv-package
      - cuda_limits
      - cuda_sitrep
      - cuda_available
      - cuda_memory
      - cuda_cache_clear
