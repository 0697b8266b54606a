// A two-state normal HMM with random effects on both transitions, as lean as TMB allows: the speed baseline.
// The effects are intercepts by individual, or the coefficients of a penalised spline.
#include <TMB.hpp>

template <class Type>
Type objective_function<Type>::operator()() {
  DATA_VECTOR(value);
  DATA_IVECTOR(first);    // 1 on the first row of each individual
  DATA_IVECTOR(level);    // each row's individual, or its row of the basis
  DATA_MATRIX(basis);     // empty for random intercepts; else scaled so that the penalty is the identity
  PARAMETER_VECTOR(mean);
  PARAMETER_VECTOR(log_sd);
  PARAMETER_VECTOR(intercept);
  PARAMETER_VECTOR(log_spread);
  PARAMETER_MATRIX(effects);  // a column for each transition

  vector<Type> sd = exp(log_sd), spread = exp(log_spread);
  matrix<Type> leave = basis.size() ? matrix<Type>(basis * effects) : effects;
  Type loglik = -Type(value.size()) * log(2 * M_PI) / 2;
  for (int k = 0; k < 2; k++) {
    loglik += dnorm(vector<Type>(effects.col(k)), Type(0), spread(k), true).sum();
    // Once for each level, not for each row.
    for (int i = 0; i < leave.rows(); i++) leave(i, k) = invlogit(intercept(k) + leave(i, k));
  }
  Type in_first = 0, density[2];
  for (int t = 0; t < value.size(); t++) {
    Type forecast = first(t) ? Type(0.5) : in_first * (1 - leave(level(t), 0)) + (1 - in_first) * leave(level(t), 1);
    for (int k = 0; k < 2; k++) {
      Type error = (value(t) - mean(k)) / sd(k);
      density[k] = exp(-0.5 * error * error - log_sd(k));
    }
    Type a = forecast * density[0], total = a + (1 - forecast) * density[1];
    loglik += log(total);
    in_first = a / total;
  }
  return -loglik;
}
