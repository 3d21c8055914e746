# The package's state, and the clock.

# What the package remembers while R runs. Each entry belongs to the component
# that sets it, and is NULL until then.
the <- new.env(parent = emptyenv())

# In seconds.
now <- function() unclass(Sys.time())
