// The regularised incomplete gamma functions P(a, x) and Q(a, x) = 1 - P(a, x), in float64.
// Each element takes its own method and its own number of terms, so they go one at a time.
#include <math.h>

#include "kernels/common/map.h"
#include "runtime/kernel.h"

// From here on the asymptotic form is within 1e-6, and the others would need hundreds of terms.
#define LARGE_A 2000
// Below this Q is proportional to a within 1e-6, and 1 - P would lose more than that.
#define TINY_A 1e-8
#define SQRT_TWO_PI 2.5066282746310002

// x^a e^-x / Gamma(a + 1), by Stirling's series once the argument has been raised to 16.
static double leading_term(double a, double x) {
  double z = a + 1;
  double raised = 1;
  while (z < 16) raised *= z++;
  const double w = 1 / (z * z);
  const double series = (1.0 / 12 - w * (1.0 / 360 - w * (1.0 / 1260 - w * (1.0 / 1680 - w / 1188)))) / z;
  return raised / SQRT_TWO_PI * exp(a * log(x) - x - (z - 0.5) * log(z) + z - series);
}

// For x < a + 1.
static double lower_by_series(double a, double x) {
  double sum = 1;
  double term = 1;
  for (int n = 1; term > 1e-17 * sum; n++) {
    term *= x / (a + n);
    sum += term;
  }
  return sum * leading_term(a, x);
}

// For x >= a + 1: Legendre's continued fraction, by the ratios of successive numerators and denominators.
static double upper_by_fraction(double a, double x) {
  double b = x + 1 - a;
  double numerators = INFINITY;
  double denominators = b;
  double fraction = 1 / b;
  for (int n = 1;; n++) {
    b += 2;
    numerators = b + n * (a - n) / numerators;
    denominators = b + n * (a - n) / denominators;
    const double change = numerators / denominators;
    fraction *= change;
    if (!(fabs(change - 1) > 1e-11)) return a * fraction * leading_term(a, x);
  }
}

// The first two terms of Temme's uniform expansion.
static double by_expansion(double a, double x, bool upper) {
  const double mu = (x - a) / a;
  const bool central = fabs(mu) < 1e-3;
  const double eta = central ? mu * (1 - mu * (1.0 / 3 - mu * 7 / 36)) : copysign(sqrt(2 * (mu - log(x / a))), mu);
  const double correction =
      (central ? eta / 12 - 1.0 / 3 : 1 / mu - 1 / eta) * exp(-a * eta * eta / 2) / (SQRT_TWO_PI * sqrt(a));
  const double side = upper ? 1 : -1;
  return fmax(0, erfc(side * eta * sqrt(a / 2)) / 2 + side * correction);
}

static double incomplete_gamma(double a, double x, bool upper) {
  if (!(a > 0 && x >= 0) || (isinf(a) && isinf(x))) return NAN;
  if (x == 0 || isinf(a)) return upper;
  if (isinf(x)) return !upper;
  if (a > LARGE_A) return by_expansion(a, x, upper);
  if (x >= a + 1) return upper ? upper_by_fraction(a, x) : 1 - upper_by_fraction(a, x);
  if (upper && a < TINY_A) return (1 - lower_by_series(TINY_A, x)) * (a / TINY_A);
  return upper ? 1 - lower_by_series(a, x) : lower_by_series(a, x);
}

#define GAMMA_KERNEL(Name, upper)                                                                                    \
  FLAT_LOOP(Name##_loop) {                                                                                           \
    for (int32_t i = 0; i < count; i++) {                                                                            \
      ((float*)out)[i] = (float)incomplete_gamma(((const float*)inputs[0])[i], ((const float*)inputs[1])[i], upper); \
    }                                                                                                                \
  }                                                                                                                  \
  KERNEL(Name, .inputs = {{"a", AS_F32}, {"b", AS_F32}}, .prepare = map_prepare,                                     \
         RUNS_MAP((const MapKernel){.f32 = Name##_loop, .cycles = 300}))

GAMMA_KERNEL(Igamma, false)
GAMMA_KERNEL(Igammac, true)
