// hierarchical() of sampling-problems.R. Arrays are declared as Stan 2.21 to 2.32 read them.
data {
  int n;
  int k;
  int<lower=0, upper=1> y[n];
  matrix[n, k] x;
  int<lower=1> g[n];
}
transformed data {
  int groups = max(g);
}
parameters {
  real mu;
  real<lower=0> tau;
  vector[k] beta;
  vector[groups] z;
}
model {
  vector[groups] intercept = mu + tau * z;
  mu ~ std_normal();
  tau ~ std_normal();
  beta ~ std_normal();
  z ~ std_normal();
  y ~ bernoulli_logit_glm(x, intercept[g], beta);
}
