// Control flow and aggregates. Each function is compiled twice, as C++ and as OpenCL C.
#include <gtest/gtest.h>

#include "conformance/harness/harness.h"

namespace cruller::conformance {
namespace {

using uchar = uint8_t;

// `Run` gets a random number that differs between work-items, and one that they share.
void ExpectSameAsHost(const std::string& source, ulong (*run)(uint, uint)) {
  constexpr size_t kCount = 96;
  for (const char* options : {"", "-cl-opt-disable"}) {
    SCOPED_TRACE(options);
    const Kernel kernel = MakeKernel(BuildProgram(source + R"(
      kernel void run(global ulong* data, uint shared) {
        data[get_global_id(0)] = Run(data[get_global_id(0)], shared);
      })",
                                                  options),
                                     "run");
    Random random;
    std::vector<ulong> data(kCount);
    for (ulong& value : data) value = uint(random.Next());
    const uint shared = random.Next();
    const Memory buffer = MakeBuffer(data);
    SetArguments(kernel, buffer, shared);
    Launch(kernel, {kCount});
    const std::vector<ulong> got = ReadBuffer<ulong>(buffer, kCount);
    for (size_t i = 0; i < kCount; ++i) {
      ASSERT_EQ(got[i], run(data[i], shared)) << "for " << data[i] << " and " << shared;
    }
  }
}

#define SAME_AS_HOST(name, ...) \
  namespace name {              \
  __VA_ARGS__                   \
  }                             \
  TEST(SameAsHost, name) { ExpectSameAsHost(#__VA_ARGS__, name::Run); }

// clang-format off
SAME_AS_HOST(NestedLoopsWithEveryExit,
  ulong Run(uint x, uint shared) {
    ulong sum = 0;
    for (uint i = 0; i < x % 9 + 1; ++i) {
      if (((x >> i) & 3) == 0) continue;
      uint j = shared % 4;
      do {
        if ((x + i * j) % 23 == 0) return sum + 1000 * j;
        if ((x ^ j) % 5 == 0) break;
        sum = sum * 31 + j;
      } while (++j < 7);
      sum += j;
    }
    return sum;
  })

SAME_AS_HOST(SwitchWithFallThrough,
  ulong Run(uint x, uint shared) {
    ulong sum = shared;
    for (int round = 0; round < 4; ++round, x /= 13) {
      switch (x % 13) {
        case 0: sum += 5; __attribute__((fallthrough));
        case 1: case 2: sum *= 3; break;
        case 7: continue;
        case 11: return ~sum;
        default: switch (shared % 3) { case 1: sum ^= x; break; default: sum -= round; }
      }
      sum += 17;
    }
    return sum;
  })

SAME_AS_HOST(LoopWithTwoEntries,
  ulong Run(uint x, uint shared) {
    ulong sum = shared;
    uint left = x % 11;
    if (x & 64) goto second;
  first:
    sum = sum * 5 + 1;
    if (sum % 7 == 0) goto done;
  second:
    sum ^= left;
    if (left-- > 0) goto first;
  done:
    return sum + left;
  })

SAME_AS_HOST(SwitchIntoALoop,
  ulong Run(uint x, uint shared) {
    ulong sum = 1;
    uint rounds = x / 4 % 5 + 1;
    switch (x % 4) {
      case 0: do { sum += shared; __attribute__((fallthrough));
      case 3:      sum *= 3; __attribute__((fallthrough));
      case 2:      sum ^= x; __attribute__((fallthrough));
      case 1:      sum -= rounds;
              } while (--rounds > 0);
    }
    return sum;
  })

SAME_AS_HOST(IntegersOfUnusualWidths,
  typedef unsigned _BitInt(100) Wide;
  ulong Run(uint x, uint shared) {
    Wide wide = shared;
    _BitInt(40) narrow = (int)x;
    for (uint i = 0; i < x % 7; ++i) {
      wide = (wide * (wide ^ x) - (Wide)narrow) + (wide << (x + i) % 100);
      narrow = (narrow >> i) / 3 + ((_BitInt(100))wide >> 70);
      if (wide > (Wide)1 << 99 || narrow < -5) wide = ~wide >> shared % 50;
    }
    return (ulong)(wide >> 36) ^ (ulong)wide ^ (ulong)narrow;
  })

SAME_AS_HOST(IdiomsThatLlvmNarrows,
  ulong Run(uint x, uint shared) {
    const ulong y = (ulong)x * shared;
    const ulong six_bytes = (y & 0xFF) << 40 | (y & 0xFF00) << 24 | (y & 0xFF0000) << 8 |
                            (y >> 8 & 0xFF0000) | (y >> 24 & 0xFF00) | (y >> 40 & 0xFF);
    const uint four_bits = (x & 1) << 3 | (x & 2) << 1 | (x & 4) >> 1 | (x & 8) >> 3;
    const int whole = (int)((float)(x % 9000) - 4500.5f);
    const int clamped = whole > 2047 ? 2047 : whole < -2048 ? -2048 : whole;
    return six_bytes * 3 + four_bits * 5 + clamped;
  })

SAME_AS_HOST(IdiomsOnUnusualWidths,
  typedef unsigned _BitInt(128) Wide;
  typedef unsigned _BitInt(40) Narrow;
  ulong Run(uint x, uint shared) {
    Wide wide = (Wide)(x * 0x123456789ULL) << 64 | (ulong)x * shared;
    wide = wide << (x & 127) | wide >> (-x & 127);
    Narrow a = (Narrow)wide, b = (Narrow)(wide >> 70);
    a = a << 7 | b >> 33;
    const Narrow sum = a + b < a ? ~(Narrow)0 : a + b;
    const Narrow difference = a > b ? a - b : (Narrow)0;
    const _BitInt(40) size = (_BitInt(40))b < 0 ? -(_BitInt(40))b : (_BitInt(40))b;
    const Narrow bit = a & b & (Narrow)0x1100000011;
    return (ulong)sum + 3 * (ulong)difference + 5 * (ulong)size + 7 * (ulong)(a < b ? a : b) +
           ((bit & (bit - 1)) == 0);
  })

SAME_AS_HOST(PrivateArraysWithRunTimeIndices,
  ulong Run(uint x, uint shared) {
    const short primes[] = {2, 3, 5, -7, 11};
    uchar bytes[37] = {9};
    ulong grid[5][7] = {{0}};
    for (uint i = 0; i < 20; ++i) {
      bytes[(x >> i) % 37] += i;
      grid[(x + i) % 5][(shared + i) % 7] += primes[(x >> i) % 5];
    }
    ulong sum = 0;
    for (uint i = 0; i < 35; ++i) sum = sum * 3 + bytes[i] + grid[i % 5][i % 7];
    return sum;
  })

SAME_AS_HOST(StructsByValue,
  typedef struct { uchar rgb[3]; } Colour;
  typedef struct { char tag; Colour colours[3]; ulong wide; ushort list[45]; } Record;
  Record Changed(Record record, uint x) {
    record.colours[x % 3] = record.colours[x / 3 % 3];
    record.list[x % 45] += record.tag;
    record.wide <<= x % 20;
    return record;
  }
  ulong Run(uint x, uint shared) {
    Record records[2] = {{-3, {{{1, 2, 3}}, {{4, 5, 6}}, {{7, 8, 9}}}, shared, {1, 2}}};
    records[1] = Changed(records[0], x);
    records[x & 1] = Changed(records[1], x / 2);
    ulong sum = records[0].wide + 2 * records[1].wide;
    for (int i = 0; i < 90; ++i) {
      sum = sum * 7 + records[i & 1].list[i / 2] + records[i & 1].colours[i % 3].rgb[i / 30];
    }
    return sum;
  })

SAME_AS_HOST(UnionsAndPackedStructs,
  typedef struct { uchar bytes[3]; } Three;
  typedef struct { uchar bytes[5]; } Five;
  typedef union { ulong wide; struct { Three low; Five high; } parts; ushort shorts[4]; } Pun;
  typedef struct __attribute__((packed)) { uchar first; uint word; ulong wide; } Packed;
  ulong Run(uint x, uint shared) {
    Pun a, b;
    a.wide = x * 0x100010001ULL;
    b.wide = ~(ulong)shared << 9;
    if (x & 1) a.parts.low = b.parts.low; else b.parts.high = a.parts.high;
    Packed packed[3] = {{1, x, a.wide}, {2, shared, b.wide}, {3, 4, 5}};
    packed[x % 3].word += a.shorts[1];
    return packed[x / 3 % 3].wide + packed[x / 9 % 3].word + (1ULL << x % 64);
  })

SAME_AS_HOST(PointersToPrivateMemory,
  void Swap(uint* a, uint* b) { uint t = *a; *a = *b; *b = t; }
  ulong Run(uint x, uint shared) {
    uint a = x, b = shared, list[4] = {1, 2, 3, 4};
    uint* places[] = {&a, &b, list + 1, 0, &list[3]};
    for (uint i = 0; i < 6; ++i) {
      uint* place = places[(x >> (2 * i)) % 5];
      if (place) Swap(place, list + i % 4);
    }
    ulong sum = (ulong)a << 32 | b;
    for (uint* p = list; p < list + 4; ++p) sum += *p * (p - list);
    return sum;
  })
// clang-format on

}  // namespace
}  // namespace cruller::conformance
