// Any formats, and any bytes as the records that a kernel left for them.
#include <fuzzer/FuzzedDataProvider.h>

#include "driver/core/queue/printf.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace cruller;
  FuzzedDataProvider input(data, size);
  std::vector<program::PrintfFormat> formats(input.ConsumeIntegralInRange(1, 2));
  for (program::PrintfFormat& format : formats) {
    format.text = input.ConsumeRandomLengthString();
    format.arguments.resize(input.ConsumeIntegralInRange(0, 3));
    for (program::PrintfArgument& argument : format.arguments) {
      argument = {input.ConsumeBool(), input.ConsumeIntegralInRange(0u, 9u),
                  input.ConsumeIntegralInRange(0u, 17u), input.ConsumeRandomLengthString(8)};
    }
  }
  // The first record has a format, which chance would seldom give it.
  std::vector<std::byte> records = input.ConsumeRemainingBytes<std::byte>();
  records.insert(records.begin(), {std::byte{1}, {}, {}, {}});
  core::DecodePrintf(formats, records, [](std::string_view) {});
  return 0;
}
