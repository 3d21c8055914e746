# The curves of R's self-starting models, whose own code inspects its call.

# nolint start: object_name_linter.

lib_SSasymp <- function(input, Asym, R0, lrc) {
  Asym + (R0 - Asym) * exp(-exp(lrc) * input)
}

lib_SSasympOff <- function(input, Asym, lrc, c0) {
  Asym * (1 - exp(-exp(lrc) * (input - c0)))
}

lib_SSasympOrig <- function(input, Asym, lrc) {
  Asym * (1 - exp(-exp(lrc) * input))
}

lib_SSbiexp <- function(input, A1, lrc1, A2, lrc2) {
  A1 * exp(-exp(lrc1) * input) + A2 * exp(-exp(lrc2) * input)
}

lib_SSfol <- function(Dose, input, lKe, lKa, lCl) {
  Dose * exp(lKe + lKa - lCl) *
    (exp(-exp(lKe) * input) - exp(-exp(lKa) * input)) / (exp(lKa) - exp(lKe))
}

lib_SSfpl <- function(input, A, B, xmid, scal) {
  A + (B - A) / (1 + exp((xmid - input) / scal))
}

lib_SSgompertz <- function(x, Asym, b2, b3) Asym * exp(-b2 * b3^x)

lib_SSlogis <- function(input, Asym, xmid, scal) {
  Asym / (1 + exp((xmid - input) / scal))
}

lib_SSmicmen <- function(input, Vm, K) Vm * input / (K + input)

lib_SSweibull <- function(x, Asym, Drop, lrc, pwr) {
  Asym - Drop * exp(-exp(lrc) * x^pwr)
}

# nolint end
