# The user's function of one row, with what the compiler has read of it.

# The result has the `closure`, and its `source` for the compiler. The `reader`
# keeps the value of each free variable as it was first read, so every kernel
# sees the same ones. The `journal` lists those `reads`, and the `nodes` of each
# call of normal_expectation().
new_row_function <- function(closure) {
  journal <- new_journal()
  journal$doublings <- attr(closure, "doublings")
  list(
    closure = closure, source = describe_closure(closure),
    reader = cpp_source_reader(journal), journal = journal
  )
}

# A self-contained closure, with its free variables as the compiler read them.
function_as_read <- function(fn) with_reads(fn$closure, fn$journal$reads)

# Replaces each value that was read by a copy of the parts that the code
# reaches. data.table could change the original in place before a fit saves it.
copy_reads <- function(fn) {
  fn$journal$reads <- trim_reads(fn$journal$reads, list(fn$closure))
}
