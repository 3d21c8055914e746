# The partitions of a likelihood's rows among workers, and requests to them.

# `owned` has, for each worker of the `cluster`, its rows of the whole layout
# in rising order. The `workers` are those that have any. Each will keep one
# object for its partition, in the `holding`.
new_partitions <- function(cluster, owned, holding = new_holding(workers)) {
  workers <- cluster[lengths(owned) > 0]
  list(cluster = cluster, owned = owned, workers = workers, holding = holding)
}

# A partition's own layout, which names its rows as the whole one does.
partition_layout <- function(layout, owned) {
  groups <- if (!is.null(layout$groups)) {
    list(sizes = layout$groups$sizes[owned], labels = layout$groups$labels)
  }
  new_layout(
    length(owned), groups, if (!is.null(layout$parts)) list(), layout$shards,
    kept = original_row(layout, owned)
  )
}

# Runs `job` on each worker, with the id of the holding and then `arguments(w)`
# for worker number `w`. `par` is for the error if one is lost.
ask_partitions <- function(partitions, job, arguments, par = NULL,
                           workers = partitions$workers) {
  ask_workers(workers, job, par = par, function(worker) {
    c(list(partitions$holding$id), arguments(worker$number))
  })
}

# The same with the arguments `...` for every worker.
ask_all <- function(partitions, job, ...) {
  ask_partitions(partitions, job, function(w) list(...))
}

# Calls the function `method` of the object that each worker holds.
call_partitions <- function(partitions, method, arguments, ...) {
  job <- function(id, method, ...) held(id)[[method]](...)
  ask_partitions(partitions, job, function(w) c(method, arguments(w)), ...)
}

# The same for only the partition that has `row`. `arguments()` gets the row's
# number there.
call_holder <- function(partitions, row, method, arguments) {
  for (worker in partitions$workers) {
    counts <- count_up_to(partitions$owned[[worker$number]], c(row - 1, row))
    if (counts[2] > counts[1]) {
      own <- function(w) arguments(counts[2])
      found <- call_partitions(partitions, method, own, workers = list(worker))
      return(found[[1]])
    }
  }
}

# How many `owned` rows are at most each of `rows`. A consecutive range is
# counted by arithmetic, so that R never expands it.
count_up_to <- function(owned, rows) {
  n <- length(owned)
  if (owned[n] - owned[1] == n - 1) {
    pmin(pmax(rows - owned[1] + 1, 0), n)
  } else {
    as.double(findInterval(rows, owned))
  }
}

# Consecutive ranges from 1, which have these `ends`.
ranges_up_to <- function(ends) {
  Map(c(0, ends[-length(ends)]), ends, f = function(before, end) {
    if (end > before) (before + 1):end else integer()
  })
}

# The ends of the ranges that divide `count` things evenly among the workers.
even_ends <- function(count, cluster) {
  ceiling(count * seq_along(cluster) / length(cluster))
}

# R's collector can't see the memory that workers hold. So it is run here, once
# they have been sent enough numbers to matter.
collect_dead_partitions <- function() {
  if (sum(the$distributed_doubles) > spare_bytes() / 128) {
    the$distributed_doubles <- 0
    gc()
  }
}
