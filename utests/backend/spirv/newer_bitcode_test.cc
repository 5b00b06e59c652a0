// A lower limit on the known attributes stands for bitcode from a newer LLVM.
#include "backend/spirv/newer_bitcode.h"

#include <gmock/gmock.h>

#include <string>

#include "llvm/AsmParser/Parser.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/Bitcode/LLVMBitCodes.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/SourceMgr.h"

namespace cruller::spirv {
namespace {

using testing::HasSubstr;

std::string Bitcode() {
  llvm::LLVMContext context;
  llvm::SMDiagnostic error;
  std::string bitcode;
  llvm::raw_string_ostream stream(bitcode);
  llvm::WriteBitcodeToFile(*llvm::parseAssemblyString(R"(
      define float @f(ptr byval(i64) noundef align 8 %a, float nofpclass(nan) %b, i8 noundef %c) #0 {
        ret float %b
      }
      attributes #0 = { nounwind memory(none) "key"="value" })",
                                                      error, context),
                           stream);
  return bitcode;
}

TEST(NewerBitcode, LosesOnlyTheUnknownAttributes) {
  std::string bitcode = Bitcode();
  DropUnknownAttributes(bitcode, llvm::bitc::ATTR_KIND_NOUNDEF - 1);
  llvm::LLVMContext context;
  auto module = llvm::parseBitcodeFile({bitcode, ""}, context);
  ASSERT_TRUE(!!module) << llvm::toString(module.takeError());
  std::string text;
  llvm::raw_string_ostream(text) << **module;
  EXPECT_THAT(text, HasSubstr("(ptr byval(i64) align 8 %a, float %b, i8 %c) #0 {\n  ret float %b"));
  EXPECT_THAT(text, HasSubstr(R"({ nounwind "key"="value" })"));
}

TEST(NewerBitcode, LeavesOursAndWhatIsNotBitcodeAlone) {
  for (const std::string& original : {Bitcode(), Bitcode().substr(0, 100), std::string("text")}) {
    std::string bitcode = original;
    DropUnknownAttributes(bitcode);
    EXPECT_EQ(bitcode, original);
  }
}

}  // namespace
}  // namespace cruller::spirv
