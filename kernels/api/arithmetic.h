// exp and log from +, -, * and / alone, so that every CPU and GPU gives the same bits.
// They have no branches, so loops over them vectorise. The build turns contraction off.
#pragma once

#include <cmath>

#include "kernels/api/portable.h"

namespace coppice {

// Raised by any change that alters a tree or a score.
inline constexpr int numerics_version = 1;

// Within 2 ulp. The argument is clamped so that the result is a normal number.
COPPICE_SHARED float portable_exp(float x) {
  x = smaller(larger(x, -87.0F), 88.0F);
  constexpr float shifter = 0x1.8p23F;  // adding it leaves the nearest integer in the low bits
  const float shifted = x * 1.44269504F + shifter;
  const float n = shifted - shifter;
  const float r = (x - n * 0.693359375F) + n * 2.12194440e-4F;
  const float r2 = r * r;
  const float low = 1.0F / 2 + r * (1.0F / 6);
  const float middle = 1.0F / 24 + r * (1.0F / 120);
  const float high = 1.0F / 720 + r * (1.0F / 5040);
  const float series = 1.0F + (r + r2 * (low + r2 * (middle + r2 * high)));
  return series * bits_as<float>((bits_as<uint32_t>(shifted) + 127U) << 23U);
}

COPPICE_SHARED double portable_exp(double x) {
  x = smaller(larger(x, -708.0), 709.0);
  constexpr double shifter = 0x1.8p52;
  const double shifted = x * 1.4426950408889634 + shifter;
  const double n = shifted - shifter;
  const double r = (x - n * 6.93147180369123816490e-01) - n * 1.90821492927058770002e-10;
  const double r2 = r * r;
  const double r4 = r2 * r2;
  const double low = (1.0 / 2 + r * (1.0 / 6)) + r2 * (1.0 / 24 + r * (1.0 / 120));
  const double middle = (1.0 / 720 + r * (1.0 / 5040)) + r2 * (1.0 / 40320 + r * (1.0 / 362880));
  const double high =
      (1.0 / 3628800 + r * (1.0 / 39916800)) + r2 * (1.0 / 479001600 + r * (1.0 / 6227020800));
  const double series = 1.0 + (r + r2 * (low + r4 * (middle + r4 * high)));
  return series * bits_as<double>((bits_as<uint64_t>(shifted) + 1023U) << 52U);
}

// For positive normal x = m * 2^e with m near 1: log x = e log 2 + 2 atanh((m - 1) / (m + 1)).
COPPICE_SHARED float portable_log(float x) {
  constexpr uint32_t root_half = 0x3f3504f3U;
  const uint32_t moved = bits_as<uint32_t>(x) + (0x3f800000U - root_half);
  const auto e = static_cast<float>(static_cast<int32_t>(moved >> 23U) - 127);
  const auto m = bits_as<float>((moved & 0x007fffffU) + root_half);
  const float s = (m - 1.0F) / (m + 1.0F);
  const float z = s * s;
  const float tail = z * ((2.0F / 3 + z * (2.0F / 5)) + z * z * (2.0F / 7 + z * (2.0F / 9)));
  return e * 0.693147181F + (2.0F * s + s * tail);
}

COPPICE_SHARED double portable_log(double x) {
  constexpr uint64_t root_half = 0x3fe6a09e667f3bcdULL;
  const uint64_t moved = bits_as<uint64_t>(x) + (0x3ff0000000000000ULL - root_half);
  const double e = bits_as<double>((moved >> 52U) | 0x4330000000000000ULL) - (0x1p52 + 1023.0);
  const auto m = bits_as<double>((moved & 0x000fffffffffffffULL) + root_half);
  const double s = (m - 1.0) / (m + 1.0);
  const double z = s * s;
  const double z2 = z * z;
  const double z4 = z2 * z2;
  const double low = (2.0 / 3 + z * (2.0 / 5)) + z2 * (2.0 / 7 + z * (2.0 / 9));
  const double middle = (2.0 / 11 + z * (2.0 / 13)) + z2 * (2.0 / 15 + z * (2.0 / 17));
  const double tail = z * (low + z4 * (middle + z4 * (2.0 / 19 + z * (2.0 / 21))));
  return e * 0.6931471805599453 + (2.0 * s + s * tail);
}

template <class Real>
COPPICE_SHARED Real sigmoid(Real margin) {
  return Real{1} / (Real{1} + portable_exp(-margin));
}

}  // namespace coppice
