// Written by scripts/fit-coefficients.mjs: edit that. The lowest power comes first.
#pragma once

// Weak, so that the compiler loads each term once before a loop and does not make it a v128.const within it.
#define TERMS_OF(type) __attribute__((weak)) const type

// clang-format off

// asin(x) = x + x^3 P(x^2), on [0, 0.5], with a relative error of 4.8e-9.
TERMS_OF(float) ASIN_TERMS[] = {
    1.66667521e-1F,
    7.49531835e-2F,
    4.54672389e-2F,
    2.41973214e-2F,
    4.21325006e-2F,
};

// atan(x) = x + x^3 P(x^2), on [0, 1], with a relative error of 1.7e-8.
TERMS_OF(float) ATAN_TERMS[] = {
    -3.33331555e-1F,
    1.99938416e-1F,
    -1.42116606e-1F,
    1.06685787e-1F,
    -7.55811706e-2F,
    4.32864912e-2F,
    -1.64168701e-2F,
    2.93368683e-3F,
};

// cos(x) = 1 + x^2 P(x^2), on [0, 0.7854], with a relative error of 1.2e-10.
TERMS_OF(float) COS_TERMS[] = {
    -5.00000000e-1F,
    4.16666456e-2F,
    -1.38873106e-3F,
    2.44325547e-5F,
};

// cosh(x) = 1 + x^2 P(x^2), on [0, 0.3467], with a relative error of 9.6e-11.
TERMS_OF(float) COSH_TERMS[] = {
    5.00000000e-1F,
    4.16664630e-2F,
    1.39350735e-3F,
};

// erf(x) / sqrt(1 - erf(x)^2) = x + x P(x^2), on [0, 3.7], with a relative error of 1.4e-8.
TERMS_OF(float) ERF_TERMS[] = {
    1.28379151e-1F,
    3.42222989e-1F,
    8.04541633e-2F,
    1.26624806e-2F,
    1.36756094e-3F,
    1.54427238e-4F,
    3.19322430e-6F,
    2.68197391e-6F,
    -2.01719587e-7F,
    1.61939990e-8F,
};

// erfc(a) exp(a^2) = x P(x) for x = 3 / (a + 3), on [0.24, 1], with a relative error of 1.3e-9.
TERMS_OF(double) ERFC_F64_TERMS[] = {
    1.8803404270347410e-1,
    1.8871308250045843e-1,
    1.7125333304721635e-1,
    1.9268472453576563e-1,
    -2.5974044395362661e-3,
    4.0261039116470565e-1,
    -4.3632916709314007e-1,
    5.2744723468143340e-1,
    -2.8468350182072494e-1,
    5.2158662535238876e-2,
    7.0860375326291301e-4,
};

// 2^x = 1 + x P(x), on [-0.5, 0.5], with a relative error of 4.6e-11.
TERMS_OF(double) EXP2_F64_TERMS[] = {
    6.9314718070271963e-1,
    2.4022651063150016e-1,
    5.5504103707675195e-2,
    9.6180386912930044e-3,
    1.3333932574659283e-3,
    1.5466561609596682e-4,
    1.5196375395200559e-5,
};

// expm1(x) = x + x^2 P(x), on [-0.3467, 0.3467], with a relative error of 1.4e-8.
TERMS_OF(float) EXPM1_TERMS[] = {
    4.99999970e-1F,
    1.66665480e-1F,
    4.16674279e-2F,
    8.36608838e-3F,
    1.38712907e-3F,
};

// log((1 + x) / (1 - x)) = 2 x + x^3 P(x^2), on [0, 0.1716], with a relative error of 8.0e-10.
TERMS_OF(float) LOG_TERMS[] = {
    6.66667759e-1F,
    3.99776012e-1F,
    2.98700154e-1F,
};

// log2((1 + x) / (1 - x)) = x P(x^2), on [0, 0.1716], with a relative error of 4.2e-12.
TERMS_OF(double) LOG2_F64_TERMS[] = {
    2.8853900817900016e+0,
    9.6179667345414754e-1,
    5.7708356220222257e-1,
    4.1167415751944153e-1,
    3.4070224843160923e-1,
};

// log((1 + x) / (1 - x)) = 2 x + x^3 P(x^2), on [0, 0.1716], with a relative error of 1.6e-16.
TERMS_OF(double) LOG_F64_TERMS[] = {
    6.6666666666666685e-1,
    3.9999999999251973e-1,
    2.8571428823523742e-1,
    2.2222190582733731e-1,
    1.8183828139526384e-1,
    1.5312930050765994e-1,
    1.4742596123566878e-1,
};

// log((1 + x) / (1 - x)) = 2 x + x^3 P(x^2), on [0, 0.3333], with a relative error of 4.4e-9.
TERMS_OF(float) LOG_WIDE_TERMS[] = {
    6.66664183e-1F,
    4.00214016e-1F,
    2.80040056e-1F,
    2.80004621e-1F,
};

// sin(x) = x + x^3 P(x^2), on [0, 0.7854], with a relative error of 3.9e-9.
TERMS_OF(float) SIN_TERMS[] = {
    -1.66666552e-1F,
    8.33219010e-3F,
    -1.95184926e-4F,
};

// sin(pi x) / pi = x + x^3 P(x^2), on [0, 0.5], with a relative error of 2.4e-16.
TERMS_OF(double) SIN_PI_F64_TERMS[] = {
    -1.6449340668482317e+0,
    8.1174242528410778e-1,
    -1.9075182415440731e-1,
    2.6147848434681813e-2,
    -2.3460870868552584e-3,
    1.4846049628240279e-4,
    -7.0598294211778926e-6,
    3.3931723016799068e-7,
};

// sinh(x) = x + x^3 P(x^2), on [0, 0.3467], with a relative error of 1.3e-8.
TERMS_OF(float) SINH_TERMS[] = {
    1.66665435e-1F,
    8.36652890e-3F,
};
