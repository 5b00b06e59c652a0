// Writes and reads structures as little-endian bytes, from one list of each structure's fields.
//
// A structure `T` takes part through an overload of `Fields(Archive&, T&)`. Strings and vectors are
// a u64 count and then their elements.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace cruller {

static_assert(std::endian::native == std::endian::little);

class Writer {
 public:
  template <typename... T>
  void operator()(const T&... values) {
    (Put(values), ...);
  }
  template <typename... T>
  void Since(uint32_t /*version*/, const T&... values) {
    (Put(values), ...);
  }
  std::string Finish() && { return std::move(bytes_); }

 private:
  template <typename T>
  void Put(const T& value) {
    if constexpr (std::is_scalar_v<T>) {
      bytes_.append(reinterpret_cast<const char*>(&value), sizeof(value));
    } else {
      Fields(*this, const_cast<T&>(value));
    }
  }
  void Put(const std::string& text) {
    Put(uint64_t{text.size()});
    bytes_ += text;
  }
  template <typename T>
  void Put(const std::vector<T>& values) {
    Put(uint64_t{values.size()});
    for (const T& value : values) Put(value);
  }
  template <typename T, size_t N>
  void Put(const std::array<T, N>& values) {
    for (const T& value : values) Put(value);
  }

  std::string bytes_;
};

class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  template <typename... T>
  void operator()(T&... values) {
    (Get(values), ...);
  }
  // For fields that `version` added: they keep their defaults if the input is older.
  template <typename... T>
  void Since(uint32_t version, T&... values) {
    if (version_ >= version) (Get(values), ...);
  }
  void set_version(uint32_t version) { version_ = version; }

  // Whether the input held exactly what was asked for.
  bool Finish() const { return !overrun_ && rest_.empty(); }
  std::string_view rest() const { return rest_; }
  bool overrun() const { return overrun_; }

 private:
  std::string_view Take(uint64_t size) {
    overrun_ |= size > rest_.size();
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    return taken;
  }
  template <typename T>
  void Get(T& value) {
    if constexpr (std::is_scalar_v<T>) {
      const std::string_view bytes = Take(sizeof(value));
      if (!overrun_) std::memcpy(&value, bytes.data(), sizeof(value));
    } else {
      Fields(*this, value);
    }
  }
  void Get(bool& value) {
    uint8_t byte = 0;
    Get(byte);
    value = byte != 0;
  }
  void Get(std::string& text) {
    uint64_t size = 0;
    Get(size);
    text = Take(size);
  }
  template <typename T>
  void Get(std::vector<T>& values) {
    uint64_t count = 0;
    Get(count);
    // Growing one at a time bounds the memory by the input's size, whatever the count claims.
    while (count-- > 0 && !overrun_) Get(values.emplace_back());
  }
  template <typename T, size_t N>
  void Get(std::array<T, N>& values) {
    for (T& value : values) Get(value);
  }

  std::string_view rest_;
  uint32_t version_ = 0;
  bool overrun_ = false;
};

}  // namespace cruller
