// The two models of works/laplace.py, for TMB. One template holds both, since compiling takes a minute.
#include <TMB.hpp>

template <class Type>
Type objective_function<Type>::operator()() {
  DATA_STRING(model);
  DATA_VECTOR(y);
  PARAMETER(mu);
  PARAMETER(slope);  // of x in the Poisson model; in the other, the logit of (phi + 1) / 2
  PARAMETER(log_sd);
  PARAMETER_VECTOR(u);
  Type sd = exp(log_sd), loglik = 0;
  if (model == "poisson") {
    DATA_VECTOR(x);
    DATA_IVECTOR(group);
    loglik += dnorm(u, Type(0), sd, true).sum();
    for (int i = 0; i < y.size(); i++) loglik += dpois(y(i), exp(mu + slope * x(i) + u(group(i))), true);
    ADREPORT(slope);
  } else {
    Type phi = 2 * invlogit(slope) - 1;
    loglik += dnorm(u(0), Type(0), sd / sqrt(1 - phi * phi), true);
    for (int t = 1; t < y.size(); t++) loglik += dnorm(u(t), phi * u(t - 1), sd, true);
    for (int t = 0; t < y.size(); t++) loglik += dnorm(y(t), Type(0), exp((mu + u(t)) / 2), true);
    ADREPORT(phi);
  }
  ADREPORT(mu);
  ADREPORT(sd);
  return -loglik;
}
