#include "kernels/signal/stockham.h"

// A prime radix costs its own size for each point. Past this one, Bluestein's two padded transforms cost less.
#define MAX_RADIX 61
// The roots are computed in runs of this length, each by repeated multiplication in float64.
#define ROOT_RUN 256

typedef struct {
  double re;
  double im;
} WideComplex;

static WideComplex wide_unit_root(uint32_t k, uint32_t n) {
  // Whole quarter turns come off exactly, which leaves an angle of at most pi / 4.
  const double quarters = __builtin_rint(4.0 * k / n);
  const double angle = (4.0 * k - quarters * n) / n * 1.57079632679489661923;
  const double square = angle * angle;
  double cosine = 1;
  double sine = 1;
  UNROLL for (int i = 14; i > 0; i -= 2) {
    cosine = 1 - square * (1.0 / (i * (i - 1))) * cosine;
    sine = 1 - square * (1.0 / (i * (i + 1))) * sine;
  }
  sine *= angle;
  const int32_t turns = (int32_t)quarters;
  const WideComplex root = turns & 1 ? (WideComplex){-sine, -cosine} : (WideComplex){cosine, -sine};
  return turns & 2 ? (WideComplex){-root.re, -root.im} : root;
}

Complex unit_root(uint32_t k, uint32_t n) {
  const WideComplex root = wide_unit_root(k, n);
  return (Complex){(float)root.re, (float)root.im};
}

void fill_unit_roots(Complex* roots, int32_t n) {
  const WideComplex step = wide_unit_root(1, n);
  WideComplex root = {1, 0};
  for (int32_t k = 0; 2 * k <= n; k++) {
    if (k % ROOT_RUN == 0 || 4 * k == n || 2 * k == n) root = wide_unit_root(k, n);
    if (k > 0) roots[n - k] = (Complex){(float)root.re, (float)-root.im};
    roots[k] = (Complex){(float)root.re, (float)root.im};
    root = (WideComplex){root.re * step.re - root.im * step.im, root.re * step.im + root.im * step.re};
  }
}

// The radix of the next pass, or 0 if there is none. A lone 2 goes last, where it needs no twiddles.
static int32_t next_radix(int32_t length) {
  if (length % 4 == 0) return 4;
  for (int32_t radix = 3; radix <= MAX_RADIX && radix <= length; radix += 2) {
    if (length % radix == 0) return radix;
  }
  return length == 2 ? 2 : 0;
}

bool has_small_factors(int32_t length) {
  for (int32_t radix = next_radix(length); radix; radix = next_radix(length)) length /= radix;
  return length == 1;
}

// One pass splits `width` interleaved transforms of radix * groups points into radix * width of `groups` points.
typedef struct {
  const Lanes* from;
  Lanes* to;
  int32_t groups;
  int32_t width;
  const Complex* roots;
  int32_t root_step;  // between the roots of radix * groups
} Pass;

static inline Lanes spread(const Complex* x) { return (Lanes){splat(x->re), splat(x->im)}; }

// Points j and radix - j share a cosine and have opposite sines, and so do the results k and radix - k.
ALWAYS_INLINE void odd_butterfly(int32_t radix, const Pass* pass, const Lanes* from, Lanes* to, int32_t twiddle) {
  const int32_t stride = pass->groups * pass->width;
  const int32_t turn_step = pass->groups * pass->root_step;
  Lanes sums[MAX_RADIX / 2];
  Lanes differences[MAX_RADIX / 2];
  const Lanes first = from[0];
  Lanes total = first;
  for (int32_t j = 0; j < radix / 2; j++) {
    sums[j] = lanes_add(from[(j + 1) * stride], from[(radix - 1 - j) * stride]);
    differences[j] = lanes_sub(from[(j + 1) * stride], from[(radix - 1 - j) * stride]);
    total = lanes_add(total, sums[j]);
  }
  to[0] = total;
  for (int32_t k = 1; k <= radix / 2; k++) {
    Lanes even = first;
    Lanes odd = {splat(0), splat(0)};
    for (int32_t j = 0, turn = k; j < radix / 2; j++, turn += turn + k < radix ? k : k - radix) {
      const Lanes root = spread(pass->roots + turn * turn_step);
      even = (Lanes){madd(sums[j].re, root.re, even.re), madd(sums[j].im, root.re, even.im)};
      odd = (Lanes){madd(differences[j].re, root.im, odd.re), madd(differences[j].im, root.im, odd.im)};
    }
    const Lanes low = lanes_add_i(even, odd);
    const Lanes high = lanes_sub_i(even, odd);
    to[k * pass->width] = twiddle ? lanes_mul(low, spread(pass->roots + k * twiddle)) : low;
    to[(radix - k) * pass->width] = twiddle ? lanes_mul(high, spread(pass->roots + (radix - k) * twiddle)) : high;
  }
}

ALWAYS_INLINE void odd_pass(int32_t radix, Pass pass) {
  for (int32_t group = 0; group < pass.groups; group++) {
    NO_UNROLL for (int32_t i = 0; i < pass.width; i++) {
      odd_butterfly(radix, &pass, pass.from + group * pass.width + i, pass.to + radix * group * pass.width + i,
                    group * pass.root_step);
    }
  }
}

static NOINLINE void pass_of_3(const Pass* pass) { odd_pass(3, *pass); }
static NOINLINE void pass_of_5(const Pass* pass) { odd_pass(5, *pass); }
static NOINLINE void pass_of_prime(const Pass* pass, int32_t radix) { odd_pass(radix, *pass); }

static NOINLINE void pass_of_4(const Pass* pass) {
  const int32_t width = pass->width;
  const int32_t stride = pass->groups * width;
  const Lanes* from = pass->from;
  Lanes* to = pass->to;
  for (int32_t group = 0; group < pass->groups; group++, to += 3 * width) {
    Lanes twiddles[3];
    UNROLL for (int k = 1; k < 4; k++) twiddles[k - 1] = spread(pass->roots + k * group * pass->root_step);
    NO_UNROLL for (int32_t i = 0; i < width; i++, from++, to++) {
      Lanes x[4] = {from[0], from[stride], from[2 * stride], from[3 * stride]};
      butterfly_4(x);
      if (group > 0) {
        UNROLL for (int k = 1; k < 4; k++) x[k] = lanes_mul(x[k], twiddles[k - 1]);
      }
      UNROLL for (int k = 0; k < 4; k++) to[k * width] = x[k];
    }
  }
}

static void last_pass_of_2(Pass pass) {
  NO_UNROLL for (int32_t i = 0; i < pass.width; i++) {
    const Lanes a = pass.from[i];
    const Lanes b = pass.from[pass.width + i];
    pass.to[i] = lanes_add(a, b);
    pass.to[pass.width + i] = lanes_sub(a, b);
  }
}

Lanes* stockham(Lanes* x, Lanes* spare, int32_t length, const Complex* roots, int32_t root_step) {
  for (int32_t width = 1; length > 1;) {
    const int32_t radix = next_radix(length);
    length /= radix;
    const Pass pass = {x, spare, length, width, roots, width * root_step};
    if (radix == 2) {
      last_pass_of_2(pass);
    } else if (radix == 3) {
      pass_of_3(&pass);
    } else if (radix == 4) {
      pass_of_4(&pass);
    } else if (radix == 5) {
      pass_of_5(&pass);
    } else {
      pass_of_prime(&pass, radix);
    }
    width *= radix;
    spare = x;
    x = pass.to;
  }
  return x;
}
