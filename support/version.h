// The release, as the driver, the tool and the packages give it.
#pragma once

namespace cruller {

inline constexpr char kVersion[] = "0.2";

}  // namespace cruller
