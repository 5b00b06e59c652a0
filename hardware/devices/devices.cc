// The table of parts.
#include "hardware/devices/devices.h"

namespace cruller::hardware {
namespace {

constexpr uint32_t kNoRevision = 256;

constexpr Platform kBroadwell = {"Broadwell", kGen8, 0};
constexpr Platform kCherryView = {.name = "Cherry View", .gen = kGen8LowPower, .address_bits = 32};
constexpr Platform kSkylake = {"Skylake", kGen9, 0, kNoRevision};
constexpr Platform kKabyLake = {"Kaby Lake", kGen9, 1, 7};
constexpr Platform kAmberLake = {"Amber Lake", kGen9, 6, 7};
constexpr Platform kCoffeeLake = {"Coffee Lake", kGen9, 2};
constexpr Platform kWhiskeyLake = {"Whiskey Lake", kGen9, 5};
constexpr Platform kCometLake = {"Comet Lake", kGen9, 7};
constexpr Platform kApolloLake = {"Apollo Lake", kGen9LowPower, 3};
constexpr Platform kGeminiLake = {"Gemini Lake", kGen9LowPower, 4};
constexpr Platform kIceLake = {"Ice Lake", kGen11, 0};
constexpr Platform kElkhartLake = {
    .name = "Elkhart Lake", .gen = kGen11, .ip_release = 2, .address_bits = 36};
constexpr Platform kJasperLake = {
    .name = "Jasper Lake", .gen = kGen11, .ip_release = 2, .address_bits = 36};

constexpr uint32_t kL3BankBytes = 192 * 1024;
constexpr Topology kGt1 = {1, 2, 6, 2 * kL3BankBytes};
constexpr Topology kGt1p5 = {1, 3, 6, 4 * kL3BankBytes};
constexpr Topology kGt2 = {1, 3, 8, 4 * kL3BankBytes};
constexpr Topology kGt3 = {2, 3, 8, 8 * kL3BankBytes};
constexpr Topology kGt4 = {3, 3, 8, 12 * kL3BankBytes};
constexpr Topology kLowPower2x6 = {1, 2, 6, 2 * kL3BankBytes};
constexpr Topology kLowPower3x6 = {1, 3, 6, 2 * kL3BankBytes};

constexpr Topology kCherryView2x8 = {1, 2, 8, 2 * kL3BankBytes};
constexpr Topology kIceLake1x8 = {1, 1, 8, 12 * kL3BankBytes};
constexpr Topology kIceLake4x8 = {1, 4, 8, 12 * kL3BankBytes};
constexpr Topology kIceLake6x8 = {1, 6, 8, 12 * kL3BankBytes};
constexpr Topology kIceLake8x8 = {1, 8, 8, 16 * kL3BankBytes};
constexpr uint32_t kAtomL3Bytes = 1280 * 1024;
constexpr Topology kAtom2x4 = {1, 2, 4, kAtomL3Bytes};
constexpr Topology kAtom2x8 = {1, 2, 8, kAtomL3Bytes};
constexpr Topology kAtom4x4 = {1, 4, 4, kAtomL3Bytes};
constexpr Topology kAtom4x5 = {1, 4, 5, kAtomL3Bytes};
constexpr Topology kAtom4x6 = {1, 4, 6, kAtomL3Bytes};
constexpr Topology kAtom4x8 = {1, 4, 8, kAtomL3Bytes};

constexpr Part kParts[] = {
    {0x0A84, kApolloLake, kLowPower3x6, "HD Graphics"},
    {0x1602, kBroadwell, kGt1, "HD Graphics"},
    {0x1606, kBroadwell, kGt1, "HD Graphics"},
    {0x160A, kBroadwell, kGt1, "HD Graphics"},
    {0x160B, kBroadwell, kGt1, "HD Graphics"},
    {0x160D, kBroadwell, kGt1, "HD Graphics"},
    {0x160E, kBroadwell, kGt1, "HD Graphics"},
    {0x1612, kBroadwell, kGt2, "HD Graphics 5600"},
    {0x1616, kBroadwell, kGt2, "HD Graphics 5500"},
    {0x161A, kBroadwell, kGt2, "HD Graphics P5700"},
    {0x161B, kBroadwell, kGt2, "HD Graphics"},
    {0x161D, kBroadwell, kGt2, "HD Graphics"},
    {0x161E, kBroadwell, kGt2, "HD Graphics 5300"},
    {0x1622, kBroadwell, kGt3, "Iris Pro Graphics 6200"},
    {0x1626, kBroadwell, kGt3, "HD Graphics 6000"},
    {0x162A, kBroadwell, kGt3, "Iris Pro Graphics P6300"},
    {0x162B, kBroadwell, kGt3, "Iris Graphics 6100"},
    {0x162D, kBroadwell, kGt3, "HD Graphics"},
    {0x162E, kBroadwell, kGt3, "HD Graphics"},
    {0x1902, kSkylake, kGt1, "HD Graphics 510"},
    {0x1906, kSkylake, kGt1, "HD Graphics 510"},
    {0x190A, kSkylake, kGt1, "HD Graphics"},
    {0x190B, kSkylake, kGt1, "HD Graphics 510"},
    {0x190E, kSkylake, kGt1, "HD Graphics"},
    {0x1912, kSkylake, kGt2, "HD Graphics 530"},
    {0x1913, kSkylake, kGt1p5, "HD Graphics"},
    {0x1915, kSkylake, kGt1p5, "HD Graphics"},
    {0x1916, kSkylake, kGt2, "HD Graphics 520"},
    {0x1917, kSkylake, kGt1p5, "HD Graphics"},
    {0x191A, kSkylake, kGt2, "HD Graphics"},
    {0x191B, kSkylake, kGt2, "HD Graphics 530"},
    {0x191D, kSkylake, kGt2, "HD Graphics P530"},
    {0x191E, kSkylake, kGt2, "HD Graphics 515"},
    {0x1921, kSkylake, kGt2, "HD Graphics 520"},
    {0x1923, kSkylake, kGt3, "HD Graphics 535"},
    {0x1926, kSkylake, kGt3, "Iris Graphics 540"},
    {0x1927, kSkylake, kGt3, "Iris Graphics 550"},
    {0x192A, kSkylake, kGt4, "Iris Pro Graphics"},
    {0x192B, kSkylake, kGt3, "Iris Graphics 555"},
    {0x192D, kSkylake, kGt3, "Iris Graphics P555"},
    {0x1932, kSkylake, kGt4, "Iris Pro Graphics 580"},
    {0x193A, kSkylake, kGt4, "Iris Pro Graphics P580"},
    {0x193B, kSkylake, kGt4, "Iris Pro Graphics 580"},
    {0x193D, kSkylake, kGt4, "Iris Pro Graphics P580"},
    {0x1A84, kApolloLake, kLowPower3x6, "HD Graphics"},
    {0x1A85, kApolloLake, kLowPower2x6, "HD Graphics"},
    {0x22B0, kCherryView, kCherryView2x8, "HD Graphics"},
    {0x22B1, kCherryView, kCherryView2x8, "HD Graphics"},
    {0x22B2, kCherryView, kCherryView2x8, "HD Graphics"},
    {0x22B3, kCherryView, kCherryView2x8, "HD Graphics"},
    {0x3184, kGeminiLake, kLowPower3x6, "UHD Graphics 605"},
    {0x3185, kGeminiLake, kLowPower2x6, "UHD Graphics 600"},
    {0x3E90, kCoffeeLake, kGt1, "UHD Graphics 610"},
    {0x3E91, kCoffeeLake, kGt2, "UHD Graphics 630"},
    {0x3E92, kCoffeeLake, kGt2, "UHD Graphics 630"},
    {0x3E93, kCoffeeLake, kGt1, "UHD Graphics 610"},
    {0x3E94, kCoffeeLake, kGt2, "UHD Graphics P630"},
    {0x3E95, kCoffeeLake, kGt3, "UHD Graphics"},
    {0x3E96, kCoffeeLake, kGt2, "UHD Graphics P630"},
    {0x3E98, kCoffeeLake, kGt2, "UHD Graphics 630"},
    {0x3E99, kCoffeeLake, kGt1, "UHD Graphics 610"},
    {0x3E9A, kCoffeeLake, kGt2, "UHD Graphics P630"},
    {0x3E9B, kCoffeeLake, kGt2, "UHD Graphics 630"},
    {0x3E9C, kCoffeeLake, kGt1, "UHD Graphics 610"},
    {0x3EA0, kWhiskeyLake, kGt2, "UHD Graphics 620"},
    {0x3EA1, kWhiskeyLake, kGt1, "UHD Graphics 610"},
    {0x3EA2, kWhiskeyLake, kGt3, "UHD Graphics"},
    {0x3EA3, kWhiskeyLake, kGt2, "UHD Graphics"},
    {0x3EA4, kWhiskeyLake, kGt1, "UHD Graphics"},
    {0x3EA5, kCoffeeLake, kGt3, "Iris Plus Graphics 655"},
    {0x3EA6, kCoffeeLake, kGt3, "Iris Plus Graphics 645"},
    {0x3EA7, kCoffeeLake, kGt3, "UHD Graphics"},
    {0x3EA8, kCoffeeLake, kGt3, "Iris Plus Graphics 655"},
    {0x3EA9, kCoffeeLake, kGt2, "UHD Graphics 620"},
    {0x4500, kElkhartLake, kAtom4x8, "UHD Graphics"},
    {0x4541, kElkhartLake, kAtom2x4, "UHD Graphics"},
    {0x4551, kElkhartLake, kAtom4x4, "UHD Graphics"},
    {0x4555, kElkhartLake, kAtom2x8, "UHD Graphics"},
    {0x4557, kElkhartLake, kAtom4x5, "UHD Graphics"},
    {0x4571, kElkhartLake, kAtom4x8, "UHD Graphics"},
    {0x4E51, kJasperLake, kAtom4x4, "UHD Graphics"},
    {0x4E55, kJasperLake, kAtom2x8, "UHD Graphics"},
    {0x4E57, kJasperLake, kAtom4x5, "UHD Graphics"},
    {0x4E61, kJasperLake, kAtom4x6, "UHD Graphics"},
    {0x4E71, kJasperLake, kAtom4x8, "UHD Graphics"},
    {0x5902, kKabyLake, kGt1, "HD Graphics 610"},
    {0x5906, kKabyLake, kGt1, "HD Graphics 610"},
    {0x5908, kKabyLake, kGt1, "HD Graphics"},
    {0x590A, kKabyLake, kGt1, "HD Graphics"},
    {0x590B, kKabyLake, kGt1, "HD Graphics 610"},
    {0x590E, kKabyLake, kGt1p5, "HD Graphics"},
    {0x5912, kKabyLake, kGt2, "HD Graphics 630"},
    {0x5913, kKabyLake, kGt1p5, "HD Graphics"},
    {0x5915, kKabyLake, kGt1p5, "HD Graphics"},
    {0x5916, kKabyLake, kGt2, "HD Graphics 620"},
    {0x5917, kKabyLake, kGt2, "UHD Graphics 620"},
    {0x591A, kKabyLake, kGt2, "HD Graphics P630"},
    {0x591B, kKabyLake, kGt2, "HD Graphics 630"},
    {0x591C, kAmberLake, kGt2, "UHD Graphics 615"},
    {0x591D, kKabyLake, kGt2, "HD Graphics P630"},
    {0x591E, kKabyLake, kGt2, "HD Graphics 615"},
    {0x5921, kKabyLake, kGt2, "HD Graphics 620"},
    {0x5923, kKabyLake, kGt3, "HD Graphics"},
    {0x5926, kKabyLake, kGt3, "Iris Plus Graphics 640"},
    {0x5927, kKabyLake, kGt3, "Iris Plus Graphics 650"},
    {0x592A, kKabyLake, kGt3, "HD Graphics"},
    {0x592B, kKabyLake, kGt3, "HD Graphics"},
    {0x5932, kKabyLake, kGt4, "HD Graphics"},
    {0x593A, kKabyLake, kGt4, "HD Graphics"},
    {0x593B, kKabyLake, kGt4, "HD Graphics"},
    {0x593D, kKabyLake, kGt4, "HD Graphics"},
    {0x5A84, kApolloLake, kLowPower3x6, "HD Graphics 505"},
    {0x5A85, kApolloLake, kLowPower2x6, "HD Graphics 500"},
    {0x87C0, kAmberLake, kGt2, "UHD Graphics 617"},
    {0x87CA, kAmberLake, kGt2, "UHD Graphics"},
    {0x8A50, kIceLake, kIceLake8x8, "HD Graphics"},
    {0x8A51, kIceLake, kIceLake8x8, "Iris Plus Graphics"},
    {0x8A52, kIceLake, kIceLake8x8, "Iris Plus Graphics"},
    {0x8A53, kIceLake, kIceLake8x8, "Iris Plus Graphics"},
    {0x8A54, kIceLake, kIceLake6x8, "Iris Plus Graphics"},
    {0x8A56, kIceLake, kIceLake4x8, "UHD Graphics"},
    {0x8A57, kIceLake, kIceLake6x8, "HD Graphics"},
    {0x8A58, kIceLake, kIceLake4x8, "UHD Graphics"},
    {0x8A59, kIceLake, kIceLake6x8, "HD Graphics"},
    {0x8A5A, kIceLake, kIceLake6x8, "Iris Plus Graphics"},
    {0x8A5B, kIceLake, kIceLake4x8, "HD Graphics"},
    {0x8A5C, kIceLake, kIceLake6x8, "Iris Plus Graphics"},
    {0x8A5D, kIceLake, kIceLake4x8, "HD Graphics"},
    {0x8A71, kIceLake, kIceLake1x8, "HD Graphics"},
    {0x9B21, kCometLake, kGt1, "UHD Graphics"},
    {0x9B41, kCometLake, kGt2, "UHD Graphics"},
    {0x9BA0, kCometLake, kGt1, "UHD Graphics"},
    {0x9BA2, kCometLake, kGt1, "UHD Graphics"},
    {0x9BA4, kCometLake, kGt1, "UHD Graphics"},
    {0x9BA5, kCometLake, kGt1, "UHD Graphics 610"},
    {0x9BA8, kCometLake, kGt1, "UHD Graphics 610"},
    {0x9BAA, kCometLake, kGt1, "UHD Graphics"},
    {0x9BAB, kCometLake, kGt1, "UHD Graphics"},
    {0x9BAC, kCometLake, kGt1, "UHD Graphics"},
    {0x9BC0, kCometLake, kGt2, "UHD Graphics"},
    {0x9BC2, kCometLake, kGt2, "UHD Graphics"},
    {0x9BC4, kCometLake, kGt2, "UHD Graphics"},
    {0x9BC5, kCometLake, kGt2, "UHD Graphics 630"},
    {0x9BC6, kCometLake, kGt2, "UHD Graphics P630"},
    {0x9BC8, kCometLake, kGt2, "UHD Graphics 630"},
    {0x9BCA, kCometLake, kGt2, "UHD Graphics"},
    {0x9BCB, kCometLake, kGt2, "UHD Graphics"},
    {0x9BCC, kCometLake, kGt2, "UHD Graphics"},
    {0x9BE6, kCometLake, kGt2, "UHD Graphics P630"},
    {0x9BF6, kCometLake, kGt2, "UHD Graphics P630"},
};

}  // namespace

std::span<const Part> AllParts() { return kParts; }

const Part* FindPart(uint16_t pci_id) {
  for (const Part& part : kParts) {
    if (part.pci_id == pci_id) return &part;
  }
  return nullptr;
}

}  // namespace cruller::hardware
