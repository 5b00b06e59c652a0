// Describes a hardware structure once, as a list of named fields. The list yields a plain struct,
// the code that unpacks it, the code that packs it (pack.h), and a table for tools that need names.
#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <string>

namespace cruller::hardware {

// Where a value is stored and how: value = (stored + bias) << shift.
struct Placement {
  uint32_t dword;
  uint32_t high;  // Above 31 for a field that runs into the next dword.
  uint32_t low;
  uint32_t bias = 0;
  uint32_t shift = 0;
  uint32_t ignored_bits = 0;  // Above `high`.

  constexpr uint64_t max_stored() const { return ~uint64_t{0} >> (63 - (high - low)); }
  constexpr uint64_t Decode(uint64_t stored) const { return (stored + bias) << shift; }
  constexpr uint64_t Encode(uint64_t value) const { return (value >> shift) - bias; }
  constexpr bool Holds(uint64_t value) const {
    return Encode(value) <= max_stored() && Decode(Encode(value)) == value;
  }

  constexpr uint64_t Read(const uint32_t* dwords) const {
    const uint64_t bits = dwords[dword] | (high > 31 ? uint64_t{dwords[dword + 1]} << 32 : 0);
    return Decode(bits >> low & max_stored());
  }
  // The field's bits are still zero, and it holds the value.
  constexpr void Write(uint64_t value, uint32_t* dwords) const {
    const uint64_t bits = Encode(value) << low;
    dwords[dword] |= uint32_t(bits);
    if (high > 31) dwords[dword + 1] |= uint32_t(bits >> 32);
  }
};

constexpr Placement Bit(uint32_t dword, uint32_t bit) { return {dword, bit, bit}; }
constexpr Placement Bits(uint32_t dword, uint32_t high, uint32_t low) { return {dword, high, low}; }
// A count that is stored minus one.
constexpr Placement Count(uint32_t dword, uint32_t high, uint32_t low) {
  return {dword, high, low, 1};
}
// An address, offset or size whose bits below `low` are zero and are not stored.
constexpr Placement Aligned(uint32_t dword, uint32_t high, uint32_t low) {
  return {dword, high, low, 0, low};
}
// A value that is stored in units of 2^`shift`.
constexpr Placement Scaled(uint32_t dword, uint32_t high, uint32_t low, uint32_t shift) {
  return {dword, high, low, 0, shift};
}
// A 48-bit graphics address. The hardware ignores the 16 bits above it.
constexpr Placement Address(uint32_t dword, uint32_t low) { return {dword, 47, low, 0, low, 16}; }

struct Field {
  const char* name;
  Placement placement;
};

struct Layout {
  const char* name;  // As the manual spells it.
  uint32_t dwords;
  uint32_t header;  // The fixed bits of a command's first dword; 0 for state.
  std::span<const Field> fields;
};

// The layout's name, then "field=value" for each field whose bits are not all zero.
std::string Describe(const Layout& layout, const void* packed);

// Whether a bit is set that belongs to no field and is not part of a command's header.
bool HasReservedBits(const Layout& layout, const void* packed);

template <typename T>
T Unpack(const void* packed) {
  uint32_t dwords[T::kDwords];
  std::memcpy(dwords, packed, sizeof dwords);
  T result;
  T::ForEachField(result, [&]<typename Member>(Member& member, const Field& field) {
    member = Member(field.placement.Read(dwords));
  });
  return result;
}

// The value of a register whose fields are constants.
template <typename T>
consteval uint32_t BitsOf(const T& fields) {
  static_assert(T::kDwords == 1);
  uint32_t dwords[2] = {};
  T::ForEachField(fields, [&](auto member, const Field& field) {
    field.placement.Write(uint64_t(member), dwords);
  });
  return dwords[0];
}

}  // namespace cruller::hardware

#define CRULLER_FIELD_MEMBER(Type, name, placement) Type name = Type(placement.Decode(0));
#define CRULLER_FIELD_ENTRY(Type, name, placement) {#name, placement},
#define CRULLER_FIELD_VISIT(Type, name, placement) \
  [[clang::always_inline]] visit(self.name, Field{#name, placement});

// Defines `struct Name`. `FIELDS(F)` calls `F(type, name, placement)` for each field. A member
// holds the field's real value, and starts at the value that all-zero bits stand for.
#define CRULLER_LAYOUT(Name, manual_name, dwords, header, FIELDS)                      \
  struct Name {                                                                        \
    FIELDS(CRULLER_FIELD_MEMBER)                                                       \
    static constexpr uint32_t kDwords = dwords;                                        \
    static constexpr uint32_t kBytes = 4 * kDwords;                                    \
    static constexpr uint32_t kHeader = header;                                        \
    static constexpr Field kFields[] = {FIELDS(CRULLER_FIELD_ENTRY){}};                \
    static constexpr Layout kLayout = {                                                \
        manual_name, kDwords, kHeader, {kFields, sizeof kFields / sizeof(Field) - 1}}; \
    template <typename Self, typename Visitor>                                         \
    static constexpr void ForEachField([[maybe_unused]] Self& self,                    \
                                       [[maybe_unused]] const Visitor& visit) {        \
      FIELDS(CRULLER_FIELD_VISIT)                                                      \
    }                                                                                  \
    bool operator==(const Name&) const = default;                                      \
  }
