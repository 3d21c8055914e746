# Grids for the quantile functions, the Bessel functions, and the F and
# hypergeometric distributions. helpers/library.R says what a grid is.

log_chances <- -c(1e-9, 0.2, 0.69, 0.7, 3, 50, 150)
all_chances <- c(chances, 0.5001, log_chances)
fewer_edges <- edges[-c(1, 9)]

closed_quantile_grids <- c(
  library_grids("qlnorm", p = edges, meanlog = edges, sdlog = edges),
  library_grids("qunif", p = edges, min = edges, max = edges),
  library_grids(
    "qcauchy", p = edges, location = edges, scale = edges,
    .unless = is.infinite(location) | scale == Inf
  ),
  library_grids(
    "qexp", p = c(edges, all_chances), rate = edges, .unless = rate == -Inf
  ),
  library_grids("qweibull", p = edges, shape = edges, scale = edges),
  library_grids("qweibull", p = all_chances, shape = c(0.5, 3), scale = 2),
  library_grids("qcauchy", p = all_chances)
)

searched_quantile_grids <- c(
  library_grids("qgamma", p = fewer_edges, shape = edges, scale = fewer_edges),
  library_grids("qchisq", p = edges, df = edges),
  library_grids(
    "qbeta", p = fewer_edges, shape1 = edges, shape2 = fewer_edges,
    .unless = shape1 == 0 & shape2 == 0
  ),
  library_grids("qt", p = edges, df = edges),
  library_grids("qf", p = fewer_edges, df1 = edges, df2 = fewer_edges),
  library_grids(
    "qgamma", p = all_chances, shape = c(0.05, 1, 3.7, 120, 4000, 1e9)
  ),
  library_grids(
    "qbeta", p = all_chances, shape1 = c(0.3, 2, 600),
    shape2 = c(0.05, 1, 9, 4000)
  ),
  library_grids("qt", p = all_chances, df = c(1, 2, 4.5, 120, 1e5, 1e12)),
  library_grids("qf", p = c(0.11, 0.5, 0.8), df1 = c(1, 7), df2 = c(3, 50))
)

count_quantile_grids <- c(
  library_grids(
    "qpois", p = c(edges, all_chances), lambda = c(edges, 115, 1e9)
  ),
  library_grids("qbinom", p = edges, size = edges, prob = edges),
  library_grids(
    "qbinom", p = all_chances, size = c(1, 10, 1200),
    prob = c(1e-9, 0.11, 0.97)
  ),
  library_grids("qgeom", p = c(edges, all_chances), prob = c(edges, 1e-5)),
  library_grids(
    "qnbinom", p = edges, size = edges, prob = edges, .unless = size == Inf
  ),
  library_grids("qnbinom", p = edges, size = edges, mu = edges),
  library_grids(
    "qnbinom", p = all_chances, size = c(0.05, 2, 501), mu = c(0.4, 470)
  ),
  library_grids(
    "qhyper", p = c(edges[-3], 0.97), m = c(-1, 0, 3, 40), n = c(0, 7, 55),
    k = c(0, 2, 30)
  )
)

other_grids <- c(
  library_grids("df", x = edges, df1 = edges, df2 = edges, .unless = x == Inf),
  library_grids(
    "df", x = 10^c(-9, 0, 6), df1 = c(0.1, 5, 300), df2 = c(0.1, 5, 300)
  ),
  library_grids("pf", q = edges, df1 = edges, df2 = edges),
  library_grids(
    "pf", q = 10^c(-9, 0, 6), df1 = c(0.1, 5, 300), df2 = c(0.1, 5, 300)
  ),
  library_grids(
    "dhyper", x = c(edges, 20), m = c(-1, 0, 3, 400), n = c(0, 7, 550),
    k = c(0, 2, 7, 300)
  ),
  library_grids(
    "phyper", q = c(edges, 20, 130), m = c(-1, 0, 3, 400), n = c(0, 7, 550),
    k = c(0, 2, 7, 300)
  )
)

bessel_arguments <- c(
  NA, -1, 0, 1e-30, 1e-4, 0.3, 1.9, 2.1, 7, 25, 39, 41, 120, 650, 9000
)
bessel_orders <- c(
  NA, -7.3, -2, -0.5, 0, 1e-9, 0.3, 0.5, 1, 2.5, 8, 30.2, 45, 130
)

bessel_grids <- c(
  library_grids(
    "besselI",
    x = bessel_arguments, nu = bessel_orders,
    .unless = x == 9000 | x == 1e-30 & nu == 8
  ),
  library_grids(
    c("besselK", "besselJ", "besselY"),
    x = bessel_arguments, nu = bessel_orders
  )
)
