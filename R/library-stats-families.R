# The functions of a family() or of make.link() are compiled from their own
# code. These stand for the C routines that some of them call.

lib_.Call <- function(.NAME, ...) .NAME(...) # nolint: object_name_linter.

# Beyond this, R holds the odds at the machine's epsilon or its inverse.
max_log_odds <- 30

native_logit_link <- function(mu) {
  if (any(mu < 0 | mu > 1, na.rm = TRUE)) stop("A value is outside (0, 1).")
  log(mu / (1 - mu))
}

native_logit_linkinv <- function(eta) {
  elementwise(function(eta) {
    odds <- if (eta < -max_log_odds) {
      2^-52
    } else {
      if (eta > max_log_odds) 2^52 else exp(eta)
    }
    odds / (1 + odds)
  }, eta)
}

native_logit_mu_eta <- function(eta) {
  elementwise(function(eta) {
    if (abs(eta) > max_log_odds) 2^-52 else exp(eta) / (1 + exp(eta))^2
  }, eta)
}

native_binomial_dev_resids <- function(y, mu, wt) {
  part <- function(y, mu) if (y == 0) 0 else y * log(y / mu)
  elementwise(
    function(y, mu, wt) 2 * wt * (part(y, mu) + part(1 - y, 1 - mu)), y, mu, wt
  )
}
