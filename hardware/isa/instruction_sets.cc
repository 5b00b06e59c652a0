// The instruction sets of each generation. A table with no generation in its name serves several.
#include <array>
#include <utility>

#include "hardware/isa/instruction_set.h"
#include "hardware/isa/tables.h"

namespace cruller::isa {
namespace {

constexpr auto kOpcodes = [] {
  using enum Opcode;
  constexpr std::pair<Opcode, int> kCodes[] = {
      {kIllegal, 0}, {kMov, 1},     {kSel, 2},       {kNot, 4},   {kAnd, 5},    {kOr, 6},
      {kXor, 7},     {kShr, 8},     {kShl, 9},       {kSmov, 10}, {kAsr, 12},   {kRor, 14},
      {kRol, 15},    {kCmp, 16},    {kCmpn, 17},     {kCsel, 18}, {kBfrev, 23}, {kBfe, 24},
      {kBfi1, 25},   {kBfi2, 26},   {kJmpi, 32},     {kIf, 34},   {kElse, 36},  {kEndif, 37},
      {kWhile, 39},  {kBreak, 40},  {kContinue, 41}, {kHalt, 42}, {kCalla, 43}, {kCall, 44},
      {kRet, 45},    {kGoto, 46},   {kJoin, 47},     {kWait, 48}, {kSend, 49},  {kSendc, 50},
      {kSends, 51},  {kSendsc, 52}, {kMath, 56},     {kAdd, 64},  {kMul, 65},   {kAvg, 66},
      {kFrc, 67},    {kRndu, 68},   {kRndd, 69},     {kRnde, 70}, {kRndz, 71},  {kMac, 72},
      {kMach, 73},   {kLzd, 74},    {kFbh, 75},      {kFbl, 76},  {kCbit, 77},  {kAddc, 78},
      {kSubb, 79},   {kMad, 91},    {kLrp, 92},      {kMadm, 93}, {kNop, 126}};
  std::array<std::optional<Opcode>, 128> table;
  for (const auto& [opcode, code] : kCodes) table[code] = opcode;
  return table;
}();

using enum Type;
constexpr std::optional<Type> kRegisterTypes[] = {kUD, kD, kUW, kW, kUB, kB, kDF, kF, kUQ, kQ, kHF};
constexpr std::optional<Type> kImmediateTypes[] = {kUD, kD, kUW, kW, kUV, kVF,
                                                   kV,  kF, kUQ, kQ, kDF, kHF};
constexpr auto kNone = std::nullopt;
constexpr std::optional<Type> kGen11RegisterTypes[] = {kUD, kD,    kUW,   kW,  kUB,
                                                       kB,  kNone, kNone, kHF, kF};
constexpr std::optional<Type> kGen11ImmediateTypes[] = {kUD,   kD,    kUW, kW, kUV,   kV,
                                                        kNone, kNone, kHF, kF, kNone, kVF};
// The highest bit says that the instruction computes with floats.
constexpr std::optional<Type> kGen11ThreeSourceTypes[] = {kUD, kD,    kUW,   kW,  kUB,
                                                          kB,  kNone, kNone, kHF, kF};
constexpr std::optional<Type> kThreeSourceTypes[] = {kF, kD, kUD, kDF, kHF};

// clang-format off
constexpr uint64_t kControlTable[] = {
    0x00002, 0x04000, 0x04001, 0x04002, 0x04003, 0x04004, 0x04005, 0x04007,
    0x04008, 0x04009, 0x0400D, 0x06000, 0x06001, 0x06002, 0x06003, 0x06004,
    0x06005, 0x06007, 0x06009, 0x0600D, 0x06010, 0x06100, 0x08000, 0x08002,
    0x08004, 0x08100, 0x16000, 0x16010, 0x18000, 0x18100, 0x28000, 0x28100};
constexpr uint64_t kTypeTable[] = {
    0x40001, 0x40040, 0x40041, 0x400C1, 0x4015D, 0x405DD, 0x40741, 0x40745,
    0x4075D, 0x41041, 0x43040, 0x43041, 0x45145, 0x47144, 0x47145, 0x5C75D,
    0x5D71D, 0x5D75C, 0x5D75D, 0x5F75C, 0x0040C, 0x4005D, 0x40145, 0x41040,
    0x45144, 0x47104, 0x49209, 0x5775D, 0x5F75D, 0x4F34C, 0x49248, 0x4B248};
constexpr uint64_t kGen11TypeTable[] = {
    0x40001, 0x40040, 0x40041, 0x400C1, 0x40165, 0x40BE5, 0x40941, 0x40945,
    0x40965, 0x41041, 0x43040, 0x43041, 0x45145, 0x47144, 0x47145, 0x64965,
    0x65925, 0x65964, 0x65965, 0x67964, 0x0040C, 0x40065, 0x40145, 0x41040,
    0x45144, 0x47104, 0x49209, 0x6F965, 0x67965, 0x4F34C, 0x49248, 0x4B248};
constexpr uint64_t kOffsetTable[] = {
    0x0000, 0x0001, 0x0008, 0x000F, 0x0010, 0x0080, 0x0100, 0x0180,
    0x0200, 0x0210, 0x0280, 0x1000, 0x1001, 0x1081, 0x1082, 0x1083,
    0x1084, 0x1087, 0x1088, 0x108E, 0x108F, 0x1180, 0x11E8, 0x2000,
    0x2180, 0x3000, 0x3C87, 0x4000, 0x5000, 0x6000, 0x7000, 0x701C};
constexpr uint64_t kRegionTable[] = {
    0x000, 0x002, 0x010, 0x012, 0x018, 0x020, 0x028, 0x048,
    0x050, 0x070, 0x078, 0x300, 0x302, 0x308, 0x310, 0x312,
    0x320, 0x328, 0x338, 0x340, 0x342, 0x348, 0x350, 0x360,
    0x368, 0x370, 0x371, 0x378, 0x468, 0x469, 0x46A, 0x588};
constexpr uint64_t kThreeControlTable[] = {0x806001, 0x006001, 0x008001, 0x008021};
constexpr uint64_t kThreeSourceTable[] = {
    0x7272720F000, 0x7272720F002, 0x7272720F008, 0x7272720F020};
// clang-format on

constexpr EncodingTables kTables = {
    kOpcodes,
    kRegisterTypes,
    kImmediateTypes,
    kThreeSourceTypes,
    {kControlTable, kTypeTable, kOffsetTable, kRegionTable, kThreeControlTable, kThreeSourceTable}};

// It compacts no three-source instruction.
constexpr EncodingTables kGen11Tables = {
    kOpcodes,
    kGen11RegisterTypes,
    kGen11ImmediateTypes,
    kGen11ThreeSourceTypes,
    {kControlTable, kGen11TypeTable, kOffsetTable, kRegionTable}};

}  // namespace

const InstructionSet kGen8 = {.tables = kTables,
                              .has_split_sends = false,
                              .has_mixed_floats = false,
                              .has_half_mad_regions = false,
                              .has_uneven_regions = false};

const InstructionSet kGen8LowPower = {.tables = kTables,
                                      .restricts_wide_regions = true,
                                      .has_slow_qwords = true,
                                      .has_split_sends = false,
                                      .has_half_mad_regions = false,
                                      .has_uneven_regions = false};

const InstructionSet kGen9 = {.tables = kTables};

const InstructionSet kGen9LowPower = {
    .tables = kTables, .restricts_wide_regions = true, .has_slow_qwords = true};

const InstructionSet kGen11 = {.tables = kGen11Tables,
                               .has_qwords = false,
                               .has_macros = false,
                               .has_dword_multiply = false,
                               .has_byte_second_source = false,
                               .has_align1_three_source = true,
                               .goto_takes_passing = true,
                               .has_no_preempt = true,
                               .has_rotations = true};

}  // namespace cruller::isa
