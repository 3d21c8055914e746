# Matrices in a prior that are too large to work on an element at a time. The
# host has a routine for each operation (src/likelihood/routines.cpp), and all
# their derivatives are products. Solutions multiply by an inverse, so that a
# Hessian's columns can share one factorisation.

product_routine <- function(a, b, turns_a, turns_b) {
  routine(
    "product", dim(as.matrix(a))[1 + turns_a], dim(as.matrix(b))[2 - turns_b],
    a, b, NROW(a), NROW(b), turns_a, turns_b
  )
}

huge_product <- function(a, b, turns_a = FALSE, turns_b = FALSE) {
  as.matrix(outlined(
    product_routine, a, b, turns_a, turns_b,
    pullback = pull_back_product
  ))
}

pull_back_product <- function(a, b, turns_a, turns_b, value, adjoint) {
  list(
    if (turns_a) {
      huge_product(b, adjoint, turns_b, TRUE)
    } else {
      huge_product(adjoint, b, FALSE, !turns_b)
    },
    if (turns_b) {
      huge_product(adjoint, a, TRUE, turns_a)
    } else {
      huge_product(a, adjoint, !turns_a, FALSE)
    }
  )
}

inverse_routine <- function(a) routine("inverse", nrow(a), nrow(a), a)

# It is NaN if `a` is singular.
huge_inverse <- function(a) {
  outlined(inverse_routine, a, pullback = pull_back_inverse)
}

pull_back_inverse <- function(a, inverse, adjoint) {
  half <- huge_product(inverse, adjoint, TRUE)
  list(-huge_product(half, inverse, FALSE, TRUE))
}

triangle_routine <- function(m, is_upper) {
  routine("triangle_inverse", nrow(m), nrow(m), m, is_upper)
}

huge_triangle_inverse <- function(m, is_upper) {
  outlined(triangle_routine, m, is_upper, pullback = pull_back_triangle_inverse)
}

pull_back_triangle_inverse <- function(m, is_upper, inverse, adjoint) {
  list(triangle_of(pull_back_inverse(m, inverse, adjoint)[[1]], is_upper))
}

root_routine <- function(x) routine("root", nrow(x), nrow(x), x)

determinant_routine <- function(a) routine("determinant", 2, 1, a)

# The logarithm of the determinant's absolute value, and its sign.
huge_determinant <- function(a) {
  outlined(determinant_routine, a, pullback = pull_back_huge_determinant)
}

pull_back_huge_determinant <- function(a, value, adjoint) {
  list(adjoint[1] * t(huge_inverse(a)))
}
