#include "backend/frontend/ptx_constraints.h"

#include <optional>
#include <string_view>

#include "clang/Basic/TargetInfo.h"
#include "clang/Frontend/CompilerInstance.h"

namespace cruller::frontend {
namespace {

// Clang hides its SPIR target's class. So this copies its data, and forwards what it overrides.
class SpirWithPtxConstraints : public clang::TargetInfo {
 public:
  explicit SpirWithPtxConstraints(clang::TargetInfo& spir) : TargetInfo(spir), spir_(&spir) {}

  // Registers of 8, 16, 32 and 64 bits, and of `float` and `double`.
  bool validateAsmConstraint(const char*& name, ConstraintInfo& info) const override {
    if (!llvm::StringRef("chrlfd").contains(*name)) return false;
    info.setAllowsRegister();
    return true;
  }

  void getTargetDefines(const clang::LangOptions& options,
                        clang::MacroBuilder& builder) const override {
    spir_->getTargetDefines(options, builder);
  }
  bool hasFeature(llvm::StringRef name) const override { return spir_->hasFeature(name); }
  bool hasBitIntType() const override { return spir_->hasBitIntType(); }
  bool hasInt128Type() const override { return spir_->hasInt128Type(); }
  bool useFP16ConversionIntrinsics() const override { return spir_->useFP16ConversionIntrinsics(); }
  BuiltinVaListKind getBuiltinVaListKind() const override { return spir_->getBuiltinVaListKind(); }
  clang::CallingConv getDefaultCallingConv() const override {
    return spir_->getDefaultCallingConv();
  }
  CallingConvCheckResult checkCallingConvention(clang::CallingConv convention) const override {
    return spir_->checkCallingConvention(convention);
  }
  std::optional<unsigned> getDWARFAddressSpace(unsigned space) const override {
    return spir_->getDWARFAddressSpace(space);
  }
  llvm::ArrayRef<clang::Builtin::Info> getTargetBuiltins() const override { return {}; }
  std::string_view getClobbers() const override { return ""; }

 private:
  llvm::ArrayRef<const char*> getGCCRegNames() const override { return {}; }
  llvm::ArrayRef<GCCRegAlias> getGCCRegAliases() const override { return {}; }

  const llvm::IntrusiveRefCntPtr<clang::TargetInfo> spir_;
};

}  // namespace

void AcceptPtxConstraints(clang::CompilerInstance& compiler) {
  compiler.setTarget(new SpirWithPtxConstraints(compiler.getTarget()));
}

}  // namespace cruller::frontend
