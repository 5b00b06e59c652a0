// The output of --json.
#pragma once

#include <cstdio>
#include <nlohmann/json.hpp>

namespace cruller::cli {

using Json = nlohmann::ordered_json;

// Bytes that are not UTF-8 become U+FFFD.
inline std::string TextOf(const Json& value) {
  return value.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

inline void Print(const Json& value, std::FILE* stream = stdout) {
  std::fputs(TextOf(value).c_str(), stream);
}

}  // namespace cruller::cli
