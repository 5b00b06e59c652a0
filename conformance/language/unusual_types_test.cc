// Operations on types that no GPU has, which programs spell or an optimiser makes of their unions.
#include <gtest/gtest.h>

#include <bit>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "conformance/language/numbers.h"

namespace cruller::conformance {
namespace {

TEST(Unions, AreCombinedByWordAndMovedByElement) {
  constexpr int kBlocks = 3;
  Random random;
  const Bytes in = random.Data(16 * (kBlocks + 1));
  for (const char operation : {'^', '&', '|'}) {
    Bytes want = in;
    for (size_t i = 16; i < want.size(); ++i) {
      const uint8_t last = want[i - 16];
      want[i] = operation == '^'   ? want[i] ^ last
                : operation == '&' ? want[i] & last
                                   : want[i] | last;
    }
    for (const char* element : {"uchar", "ushort", "uint", "float"}) {
      const Program program = BuildProgram(R"(
        #define N (16 / (int)sizeof(T))
        typedef union { ulong words[2]; T elements[N]; } Block;
        kernel void run(global T* out, global const T* in, int n) {
          Block now, last;
          for (int i = 0; i < N; ++i) *out++ = last.elements[i] = *in++;
          while (n--) {
            for (int i = 0; i < N; ++i) now.elements[i] = *in++;
            for (int i = 0; i < 2; ++i) now.words[i] = now.words[i] OP last.words[i];
            for (int i = 0; i < N; ++i) *out++ = now.elements[i];
            last = now;
          }
        })",
                                           absl::StrCat("-DT=", element, " -DOP=") + operation);
      const Kernel kernel = MakeKernel(program, "run");
      const Memory source = MakeBuffer(in), out = MakeBuffer(in.size());
      SetArguments(kernel, out, source, kBlocks);
      Launch(kernel, {1});
      EXPECT_EQ(ReadBuffer(out, in.size()), want) << element << operation;
    }
  }
}

// C++ and OpenCL C both read these, since Clang compiles both. `a` and `b` have the unsigned type
// U, and `c` and `d` are the same as the signed type S. `out` takes each result.
#define OPERATIONS                                                                  \
  const U a = (U)((W)in[0] << 64 | in[1]) >> in[2] % BITS;                          \
  const U b = (U)((W)in[3] << 64 | in[4]) >> in[5] % BITS | (U)1;                   \
  const S c = (S)(in[2] & 256 ? (U)0 - a : a), d = (S)(in[5] & 256 ? (U)0 - b : b); \
  U u;                                                                              \
  S s;                                                                              \
  PUT(a / b);                                                                       \
  PUT(a % b);                                                                       \
  PUT((U)(a * b));                                                                  \
  PUT(a < b ? a : b);                                                               \
  PUT(a > b ? (U)(a - b) : (U)0);                                                   \
  if (d != (S)(-1)) {                                                               \
    PUT(c / d);                                                                     \
    PUT(c % d);                                                                     \
  }                                                                                 \
  PUT(__builtin_mul_overflow(a, b, &u));                                            \
  PUT(u);                                                                           \
  PUT(__builtin_add_overflow(c, d, &s));                                            \
  PUT(s);                                                                           \
  PUT(__builtin_mul_overflow(c, d, &s));                                            \
  PUT(__builtin_sub_overflow(a, b, &u));                                            \
  PUT(__builtin_popcountg(a));                                                      \
  PUT(__builtin_clzg(a, BITS));                                                     \
  PUT(__builtin_ctzg(a, BITS));                                                     \
  PUT((U)(a << 5 | a >> (BITS - 5)));                                               \
  PUT(in[(U)(a % (U)6)]);                                                           \
  PUT(BITS_OF(uint, (float)a));                                                     \
  PUT(BITS_OF(uint, (float)c));                                                     \
  PUT(BITS_OF(REAL_BITS, (REAL)c));                                                 \
  PUT((S)((REAL)c * 0.75f));                                                        \
  PUT((U)((float)(a >> 1) * 0.75f));                                                \
  switch (a % (U)5 << (BITS - 3)) {                                                 \
    case 0:                                                                         \
      PUT(b);                                                                       \
      break;                                                                        \
    case (U)1 << (BITS - 3):                                                        \
      PUT(c);                                                                       \
      PUT(d);                                                                       \
      break;                                                                        \
    case (U)4 << (BITS - 3):                                                        \
      PUT(d);                                                                       \
      break;                                                                        \
  }
#define TEXT(...) #__VA_ARGS__
#define TEXT_OF(...) TEXT(__VA_ARGS__)
constexpr char kOperations[] = TEXT_OF(OPERATIONS);

template <int BITS, typename REAL>
void CheckIntegersOf() {
  constexpr bool kIsDouble = sizeof(REAL) == 8;
  using REAL_BITS = std::conditional_t<kIsDouble, uint64_t, uint32_t>;
  constexpr size_t kItems = 64, kInputs = 6, kOutputs = 64;
  using U = unsigned _BitInt(BITS);
  using S = _BitInt(BITS);
  using W = unsigned __int128;
  Random random;
  std::vector<uint64_t> inputs(kItems * kInputs), want(kItems * kOutputs);
  for (uint64_t& input : inputs) input = random.Next();
  for (size_t item = 0; item < kItems; ++item) {
    const uint64_t* in = &inputs[item * kInputs];
    uint64_t* out = &want[item * kOutputs];
#define PUT(x)                    \
  {                               \
    const W put = (W)(x);         \
    *out++ = uint64_t(put);       \
    *out++ = uint64_t(put >> 64); \
  }
#define BITS_OF(T, x) std::bit_cast<T>(x)
    OPERATIONS
  }
  const Program program = BuildProgram(absl::StrCat(R"(
    #define PUT(x) { const W put = (W)(x); *out++ = put; *out++ = put >> 64; }
    #define AS(T, x) as_##T(x)
    #define BITS_OF(T, x) AS(T, x)
    typedef unsigned _BitInt(BITS) U;
    typedef _BitInt(BITS) S;
    typedef unsigned __int128 W;
    kernel void run(global const ulong* in, global ulong* out) {
      in += 6 * get_global_id(0);
      out += 64 * get_global_id(0);)",
                                                    kOperations, "}"),
                                       absl::StrCat("-DBITS=", BITS,
                                                    kIsDouble ? " -DREAL=double -DREAL_BITS=ulong"
                                                              : " -DREAL=float -DREAL_BITS=uint"));
  const Kernel kernel = MakeKernel(program, "run");
  const Memory in = MakeBuffer(inputs), out = MakeBuffer(std::vector<uint64_t>(want.size()));
  SetArguments(kernel, in, out);
  Launch(kernel, {kItems});
  const std::vector<uint64_t> got = ReadBuffer<uint64_t>(out, want.size());
  for (size_t i = 0; i < want.size(); ++i) {
    ASSERT_EQ(got[i], want[i]) << BITS << " bits, item " << i / kOutputs << ", result "
                               << i % kOutputs / 2;
  }
}

template <typename Real>
void CheckIntegers() {
  CheckIntegersOf<11, Real>();
  CheckIntegersOf<48, Real>();
  CheckIntegersOf<100, Real>();
  CheckIntegersOf<128, Real>();
}

TEST(UnusualIntegers, HaveEveryOperation) {
  IsSupported(kDouble) ? CheckIntegers<double>() : CheckIntegers<float>();
}

TEST(UnusualVectors, AreReducedIndexedAndOfAnyElement) {
  Random random;
  const std::vector<Column> columns = Arguments({kUshort, kUshort}, random);
  const std::vector<Expression> expressions = {
      {kUshort, "(ushort8)__builtin_reduce_add(x)"},
      {kUshort, "(ushort8)__builtin_reduce_max(x)"},
      {kUshort, "({ ushort8 v = x; v[y.s0 % 8] = x[y.s1 % 8]; v; })"},
      {kUshort, R"(({ typedef unsigned __int128 Wide __attribute__((ext_vector_type(8)));
                      Wide sum = 0;
                      for (int i = 0; i <= y.s0 % 3; ++i) sum += __builtin_convertvector(x, Wide) << 56;
                      __builtin_convertvector(sum >> 60, ushort8); }))"},
  };
  const std::vector<Numbers> results = Evaluate(columns, expressions, 8);
  for (size_t row = 0; row < results[0].size(); ++row) {
    const auto lane = [&](int column, size_t i) {
      return int(columns[column].values[row / 8 * 8 + i]);
    };
    int sum = 0, greatest = 0;
    for (size_t i = 0; i < 8; ++i) {
      sum += lane(0, i);
      greatest = std::max(greatest, lane(0, i));
    }
    ASSERT_EQ(results[0][row], sum % 65536) << row;
    ASSERT_EQ(results[1][row], greatest) << row;
    ASSERT_EQ(results[2][row], lane(0, int(row % 8) == lane(1, 0) % 8 ? lane(1, 1) % 8 : row % 8))
        << row;
    ASSERT_EQ(results[3][row], lane(0, row % 8) * (lane(1, 0) % 3 + 1) / 16) << row;
  }
}

TEST(OverlappingCopies, MayCrossAddressSpaces) {
  const Kernel kernel = MakeKernel(BuildProgram(R"(
    kernel void run(global uchar* bytes, int n) {
      uchar own[8];
      __builtin_memmove(own, bytes, n);
      __builtin_memmove(own + 1, own, n);
      __builtin_memmove(bytes, own, n + 1);
    })"),
                                   "run");
  const Memory bytes = MakeBuffer(Bytes{1, 2, 3, 4, 5, 6, 7, 8});
  SetArguments(kernel, bytes, 5);
  Launch(kernel, {1});
  EXPECT_EQ(ReadBuffer(bytes, 8), (Bytes{1, 1, 2, 3, 4, 5, 7, 8}));
}

}  // namespace
}  // namespace cruller::conformance
