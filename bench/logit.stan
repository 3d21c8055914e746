// logit() of sampling-problems.R. Arrays are declared as Stan 2.21 to 2.32 read them.
data {
  int n;
  int k;
  int<lower=0, upper=1> y[n];
  matrix[n, k] x;
}
parameters {
  vector[k] beta;
}
model {
  beta ~ std_normal();
  y ~ bernoulli_logit_glm(x, 0, beta);
}
