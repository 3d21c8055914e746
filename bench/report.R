# Rewrites a suite's table in docs/benchmarks.md. Usage: report.R SUITE CSV...
suite <- commandArgs(TRUE)[1]
lines <- unlist(lapply(commandArgs(TRUE)[-1], readLines))
results <- read.csv(
  text = lines, comment.char = "#",
  header = FALSE, col.names = c("workload", "what", "who", "ms")
)
targets <- read.csv("bench/targets.csv")
targets <- targets[targets$suite == suite, ]

figure <- function(x) {
  text <- vapply(signif(x, 3), format, "", big.mark = ",", scientific = FALSE)
  ifelse(is.na(x), "fails", text)
}

same_work <- function(table, row) {
  table[table$workload == row$workload & table$what == row$what, ]
}

verdicts <- function(ours, peers) {
  own <- same_work(targets, ours)
  toString(lapply(split(own, seq_len(nrow(own))), verdict, ours, peers))
}

verdict <- function(target, ours, peers) {
  if (target$against == "ms") {
    is_missed <- ours$ms > target$goal
    return(paste0("goal ", target$goal, " ms", if (is_missed) ", missed"))
  }
  if (target$against != "fastest peer") {
    peers <- peers[peers$who == target$against, ]
  }
  stopifnot(nrow(peers) > 0)
  times <- min(peers$ms, na.rm = TRUE) / ours$ms
  paste0(
    figure(times), " x ", peers$who[which.min(peers$ms)],
    " (goal ", target$goal, if (times < target$goal) ", missed", ")"
  )
}

table_row <- function(ours) {
  peers <- same_work(results[results$who != "rcudaenv", ], ours)
  peers <- peers[order(peers$ms), ]
  paste0(
    "| `", ours$workload, "` ", ours$what, " | **", figure(ours$ms), "** | ",
    toString(paste(peers$who, figure(peers$ms))), " | ",
    verdicts(ours, peers), " |"
  )
}

ours <- results[results$who == "rcudaenv", ]
block <- c(
  "| Workload | rcudaenv, ms | Peers, ms | Speed |",
  "|---|---:|---|---|",
  vapply(split(ours, seq_len(nrow(ours))), table_row, ""),
  "",
  sub("^#", "-", grep("^# ", lines, value = TRUE))
)
writeLines(block)

page <- readLines("docs/benchmarks.md")
markers <- which(page %in% sprintf(c("<!-- %s -->", "<!-- /%s -->"), suite))
stopifnot(length(markers) == 2)
writeLines(
  c(page[1:markers[1]], block, page[markers[2]:length(page)]),
  "docs/benchmarks.md"
)
