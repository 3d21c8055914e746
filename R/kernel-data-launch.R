# Compiles and launches kernels for a cuda_data.

index_helper <- c(
  "__device__ inline int get_flattened_array_index(",
  "    const int* index, const int* dim, int n) {",
  "  int place = 0;",
  "  for (int k = 0; k < n; ++k) place = place * dim[k] + index[k];",
  "  return place;",
  "}"
)

data_module <- function(self, code, file, defines, include) {
  if (is_compiled(source_bytes(code, file), file)) {
    abort_argument("Compiled code goes to {.fn cuda_module} instead.")
  }
  defines <- check_named_list(defines, "defines")
  sizes <- `names<-`(self$meta, toupper(names(self$meta)))
  taken <- intersect(names(defines), names(sizes))
  if (length(taken) > 0) {
    abort_argument("{.code {taken}} can't be in {.arg defines}: it is set.")
  }
  source <- module_source(code, file, c(sizes, defines), include, NULL)
  if (!defines_index_helper(source)) {
    source$code <- paste(c(index_helper, source$code), collapse = "\n")
  }
  new_module(source, self$device)
}

defines_index_helper <- function(source) {
  code <- without_comments(paste(
    c(source$lines, unlist(source$headers)), collapse = "\n"
  ))
  definition <- paste0(
    "\\b(int|long|unsigned|size_t|u?int\\d+_t|auto|__\\w+__|inline)\\s+",
    "get_flattened_array_index\\s*\\([^;{}]*\\)\\s*\\{",
    "|#\\s*define\\s+get_flattened_array_index\\b"
  )
  grepl(definition, code, perl = TRUE)
}

# Finding the arguments takes longer than a launch, so the last call is kept.
launch_on_data <- function(self, kernel, args, threads, shared) {
  check_required(kernel)
  key <- list(kernel, args, threads, shared)
  launch <- self$last_launch
  if (!identical(key, launch$key)) {
    launch <- prepare_launch(self, kernel, args, threads, shared)
    self$last_launch <- if (launch$can_repeat) c(launch, list(key = key))
  }
  cpp_launch(kernel, launch$brackets, launch$values)
  invisible()
}

prepare_launch <- function(self, kernel, args, threads, shared) {
  check_kernel(kernel, "kernel")
  parameters <- kernel_parameters(kernel)
  args <- args %||% parameters$names
  if (!is.character(args) || anyNA(args)) {
    abort_argument("{.arg args} must be names of data, not {describe(args)}.")
  }
  check_threads_for(self$meta$n_agents, threads, "agents")
  sizes <- c(
    self$meta, num_envs = self$meta$n_envs, num_agents = self$meta$n_agents
  )
  can_repeat <- TRUE
  value_for <- function(name, type) {
    if (name %in% setdiff(names(sizes), names(self$entries))) {
      return(sizes[[name]])
    }
    entry <- entry_named(self, name)
    if (!takes_value(type) || length(entry$array) != 1) {
      return(exposed(self, entry))
    }
    can_repeat <<- can_repeat && !entry$is_exposed
    entry$number %||% as.vector(entry$array)
  }
  values <- unname(Map(value_for, args, parameters$types[seq_along(args)]))
  brackets <- list(
    quote(kernel), self$meta$n_envs, threads %||% self$meta$n_agents,
    shared = shared
  )
  list(values = values, brackets = brackets, can_repeat = can_repeat)
}

takes_value <- function(c_type) !is.na(c_type) && !endsWith(c_type, "*")

check_threads_for <- function(count, threads, what) {
  if (is.null(threads) && count > 1024) {
    abort_argument(c(
      "A block has at most 1,024 threads, for {format_count(count)} {what}.",
      i = "Give {.arg threads}, and let each thread loop over several."
    ))
  }
}
