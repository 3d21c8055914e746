# A first CUDA C kernel for many replicas of an environment. Each agent adds the
# number of its replica and its own number, both counted from 0, to its element
# of `x`. The script times 10,000 launches for each number of replicas and
# agents.
# Usage: Rscript agents.R
library(rcudaenv)

code <- "
  __global__ void add_numbers(float* x, int num_agents) {
    const int env = blockIdx.x;
    const int agent = threadIdx.x;
    const int index[] = {env, agent};
    const int dim[] = {N_ENVS, num_agents};
    x[get_flattened_array_index(index, dim, 2)] += env + agent;
  }
"

time_launches <- function(n_envs, n_agents, launches = 10000) {
  data <- cuda_data(n_envs, n_agents, episode_length = 1)
  data$add("x", matrix(0, n_envs, n_agents))
  data$add("num_agents", as.integer(n_agents))
  kernel <- data$module(code)$add_numbers
  launch <- function() data$launch(kernel, args = c("x", "num_agents"))

  launch() # The first launch loads the kernel, so it isn't timed.
  cuda_sync()
  start <- Sys.time()
  for (k in seq_len(launches)) launch()
  cuda_sync()
  seconds <- as.numeric(Sys.time() - start, units = "secs")
  list(x = data$pull("x"), seconds = seconds)
}

if (identical(environment(), globalenv())) {
  sizes <- expand.grid(n_agents = 10^(0:3), n_envs = 10^(0:3))[2:1]
  sizes$seconds <- mapply(
    function(n_envs, n_agents) time_launches(n_envs, n_agents)$seconds,
    sizes$n_envs, sizes$n_agents
  )
  print(sizes, digits = 3, row.names = FALSE)
}
