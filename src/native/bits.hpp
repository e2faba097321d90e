// Operations on the bits of a word.
#pragma once

#include <cstdint>
#include <cstdlib>

#if defined(_MSC_VER)
#include <intrin.h>
#endif

namespace suffice {

using Word = std::uint64_t;

inline int lowest_bit(Word word) {
#if defined(_MSC_VER)
    unsigned long index;
    _BitScanForward64(&index, word);
    return static_cast<int>(index);
#else
    return __builtin_ctzll(word);
#endif
}

inline int highest_bit(Word word) {
#if defined(_MSC_VER)
    unsigned long index;
    _BitScanReverse64(&index, word);
    return static_cast<int>(index);
#else
    return 63 - __builtin_clzll(word);
#endif
}

// The bits of `mask` at the places that `chosen` sets, packed low. At most 64 are chosen.
inline Word extract(const Word *mask, const Word *chosen, int words) {
#if defined(__GNUC__) && defined(__x86_64__)
    static const bool has_instructions = __builtin_cpu_supports("bmi2") && !std::getenv("SUFFICE_NO_SIMD");
    if (has_instructions) {
        Word packed = 0;
        for (Word w = 0, place = 0, part, count; w < static_cast<Word>(words) && place < 64; ++w, place += count) {
            asm("pextq %2, %1, %0" : "=r"(part) : "r"(mask[w]), "r"(chosen[w]));
            asm("popcntq %1, %0" : "=r"(count) : "r"(chosen[w]) : "cc");
            packed |= part << place;
        }
        return packed;
    }
#endif
    Word packed = 0;
    for (int w = 0, place = 0; w < words; ++w)
        for (Word rest = chosen[w]; rest; rest &= rest - 1)
            packed |= (mask[w] >> lowest_bit(rest) & 1) << place++;
    return packed;
}

} // namespace suffice
