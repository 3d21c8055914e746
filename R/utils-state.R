# What the package remembers while R runs.
the <- list2env(parent = emptyenv(), list(
  operators = list(), requests = 0, owing = character(), dropped = list(),
  held = list(), spread_doubles = 0
))
