# Rewrites a suite's tables in docs/benchmarks.md, and prints how the run stands
# against bench/targets.csv. Usage: report.R SUITE CSV...
suite <- commandArgs(TRUE)[1]
lines <- unlist(lapply(commandArgs(TRUE)[-1], readLines))
is_sampling <- startsWith(suite, "sampling")
results <- read.csv(
  text = lines, comment.char = "#", header = FALSE,
  col.names = c(
    "workload", "what", "who", "value",
    if (is_sampling) c("chains", "metric", "seconds", "ess", "rhat", "diverged")
  )
)

# A sampler is judged by the best of the settings that it was run with.
best_runs <- function(runs) {
  runs <- runs[order(runs$value), ]
  runs <- runs[!duplicated(runs[c("workload", "what", "who")]), ]
  in_turn <- function(name) match(runs[[name]], results[[name]])
  runs[order(in_turn("what"), in_turn("workload"), runs$who == "rcudaenv"), ]
}
if (is_sampling) results <- best_runs(results)
ours <- results[results$who == "rcudaenv", ]
theirs <- results[results$who != "rcudaenv", ]

page <- readLines("docs/benchmarks.md")
markers <- which(page %in% sprintf(c("<!-- %s -->", "<!-- /%s -->"), suite))
stopifnot(length(markers) == 2)
above <- page[1:markers[1]]

figure <- function(x, digits = 3) {
  text <- vapply(
    signif(x, digits), format, "",
    big.mark = ",", scientific = FALSE
  )
  ifelse(is.na(x), "fails", text)
}

code <- function(text) paste0("`", text, "`")

our_time <- function(workload, what) {
  ours$value[match(paste(workload, what), paste(ours$workload, ours$what))]
}

# The fastest comes first. A peer's whole fit stands against ours on any device.
peers_of <- function(workload, what) {
  is_same <- theirs$workload == workload & theirs$what %in% c(what, "fit")
  theirs[is_same, ][order(theirs$value[is_same]), ]
}

# `columns` is a named list. The first `n_text` of them are aligned left.
markdown_table <- function(columns, n_text) {
  rule <- ifelse(seq_along(columns) <= n_text, "---", "---:")
  cells <- rbind(names(columns), rule, do.call(cbind, columns))
  c(paste("|", apply(cells, 1, paste, collapse = " | "), "|"), "")
}

comparison_table <- function() {
  label <- paste(code(ours$workload), ours$what)
  peers <- Map(peers_of, ours$workload, ours$what)
  listed <- vapply(peers, \(x) toString(paste(x$who, figure(x$value))), "")
  is_above <- vapply(paste("|", label, "|", listed, "|"), function(start) {
    any(startsWith(above, start))
  }, logical(1))
  ratio <- vapply(peers, \(x) x$value[1], 0) / ours$value
  markdown_table(n_text = 2, list(
    Workload = label,
    "Peers, ms" = ifelse(is_above & nzchar(listed), "as above", listed),
    "rcudaenv, ms" = paste0("**", figure(ours$value), "**"),
    Ratio = ifelse(is.na(ratio), "", figure(ratio, 2))
  ))
}

our_fits_table <- function() {
  workloads <- unique(ours$workload)
  what <- unique(ours$what[order(startsWith(ours$what, "First"))])
  times <- lapply(what, \(what) figure(our_time(workloads, what) / 1000))
  names(times) <- paste0(what, ", s")
  markdown_table(c(list(Workload = code(workloads)), times), n_text = 1)
}

peer_fits_table <- function() {
  peers <- do.call(rbind, lapply(unique(ours$workload), peers_of, "fit"))
  key <- function(rows) paste(rows$workload, rows$who)
  differences <- theirs[theirs$what == "difference", ]
  differences <- differences[match(key(peers), key(differences)), ]
  devices <- intersect(c("GPU", "CPU"), ours$what)
  ratios <- lapply(devices, function(device) {
    figure(peers$value / our_time(peers$workload, device), 2)
  })
  names(ratios) <- paste("Ratio to our", devices)
  markdown_table(n_text = 2, c(
    list(
      Workload = code(peers$workload), Peer = code(peers$who),
      "Time, s" = figure(peers$value / 1000)
    ),
    ratios,
    list("Largest difference" = sprintf("%.2g", differences$value))
  ))
}

sampling_table <- function() {
  peer <- mapply(\(...) peers_of(...)$value[1], results$workload, results$what)
  ratio <- figure(peer / results$value, 2)
  has_ratio <- results$who == "rcudaenv" & !is.na(peer)
  markdown_table(n_text = 3, list(
    Workload = paste(code(results$workload), results$what),
    Sampler = results$who,
    Metric = results$metric,
    Chains = figure(results$chains, 7),
    "Time, s" = figure(results$seconds),
    ESS = figure(results$ess),
    "ESS a second" = figure(results$ess / results$seconds),
    "R-hat" = sprintf("%.3f", results$rhat),
    Divergences = figure(results$diverged, 7),
    Ratio = ifelse(has_ratio, paste0("**", ratio, "**"), "")
  ))
}

# A target is a time in ms to stay under, or a ratio to a peer's time to reach.
standing <- function(workload, what, against, goal) {
  time <- our_time(workload, what)
  peers <- peers_of(workload, what)
  if (against != "fastest peer") peers <- peers[peers$who == against, ]
  found <- if (against == "ms") time else peers$value[1] / time
  if (is.na(found)) {
    return(sprintf("not measured: %s %s", workload, what))
  }
  is_met <- if (against == "ms") found <= goal else found >= goal
  sprintf(
    "%s: %s %s, %s %s (goal %g)", if (is_met) "met" else "MISSED",
    workload, what, figure(found),
    if (against == "ms") "ms" else paste("x", peers$who[1]), goal
  )
}

tables <- if (suite == "fits") {
  c(our_fits_table(), peer_fits_table())
} else if (is_sampling) {
  sampling_table()
} else {
  comparison_table()
}
notes <- unique(sub("^# ", "", grep("^# ", lines, value = TRUE)))
block <- c(tables, strwrap(paste(notes, collapse = " "), 110))
writeLines(c(above, block, page[markers[2]:length(page)]), "docs/benchmarks.md")

targets <- read.csv("bench/targets.csv")
targets <- targets[targets$suite == suite, -1]
writeLines(c(block, "", unlist(do.call(Map, c(standing, targets)))))
