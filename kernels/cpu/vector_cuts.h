// Which of a vector of codes a split sends to the right. It is included once for each instruction set.
#if defined(COPPICE_VECTOR_CUTS) == defined(HWY_TARGET_TOGGLE)
#ifdef COPPICE_VECTOR_CUTS
#undef COPPICE_VECTOR_CUTS
#else
#define COPPICE_VECTOR_CUTS
#endif

#include <hwy/highway.h>

#include "kernels/cpu/columns.h"

HWY_BEFORE_NAMESPACE();
namespace coppice::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Bytes = hn::CappedTag<int8_t, 64>;

// Each returns a function from the address of the codes to a mask.
HWY_INLINE auto in_vectors(Cut cut) {
  const auto shift = hn::Set(Bytes(), cut.signed_shift());
  const auto limit = hn::Set(Bytes(), cut.signed_limit());
  return [=](const uint8_t* codes) HWY_ATTR {
    return hn::Gt(hn::Add(hn::LoadU(Bytes(), reinterpret_cast<const int8_t*>(codes)), shift), limit);
  };
}

HWY_INLINE auto in_vectors(const SetCut& cut) {
#if HWY_TARGET == HWY_SCALAR
  return [cut](const uint8_t* codes) { return hn::FirstN(Bytes(), cut.goes_right(*codes) ? 1 : 0); };
#else
  const hn::RebindToUnsigned<Bytes> tag;
  alignas(16) static constexpr std::array<uint8_t, 16> single_bits = {1, 2, 4, 8, 16, 32, 64, 128};
  alignas(16) const CodeSet set = cut.right;
  const auto low = hn::LoadDup128(tag, reinterpret_cast<const uint8_t*>(&set));
  const auto high = hn::LoadDup128(tag, reinterpret_cast<const uint8_t*>(&set) + 16);
  const auto bits = hn::LoadDup128(tag, single_bits.data());
  return [=](const uint8_t* codes) HWY_ATTR {
    const auto own = hn::LoadU(tag, codes);
    const auto place = hn::And(hn::ShiftRight<3>(own), hn::Set(tag, 15));
    const auto byte = hn::IfThenElse(hn::TestBit(own, hn::Set(tag, 128)), hn::TableLookupBytes(high, place),
                                     hn::TableLookupBytes(low, place));
    return hn::RebindMask(Bytes(),
                          hn::TestBit(byte, hn::TableLookupBytes(bits, hn::And(own, hn::Set(tag, 7)))));
  };
#endif
}

}  // namespace coppice::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
