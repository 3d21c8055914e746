# The package's state, and the clock.

# What the package remembers while R runs. Each entry belongs to the component
# that sets it, and is NULL until then.
the <- list2env(parent = emptyenv(), list(
  requests = 0, owing = character(), dropped = list(), held = list(),
  spread_doubles = 0
))

# In seconds.
now <- function() unclass(Sys.time())
