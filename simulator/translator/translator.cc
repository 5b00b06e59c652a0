// Keeps the most recently used translations, by kernel and specialization.
#include "simulator/translator/translator.h"

#include <list>

#include "simulator/translator/compiler.h"
#include "simulator/translator/worker.h"
#include "support/status.h"

namespace cruller::simulator {
namespace {

using jit::Outline;
using jit::Specialization;

constexpr size_t kMostTranslations = 256;

struct HostTranslation final : Translation {
  absl::Status Run(Group& group, absl::FunctionRef<GroupRange()> next,
                   const std::atomic<bool>* cancel) const override {
    return jit::Worker(*outline, specialization, code, group).Run(next, cancel);
  }

  std::shared_ptr<const Outline> outline;
  Specialization specialization;
  jit::Code code;
};

class CachingTranslator final : public Translator {
 public:
  std::shared_ptr<const Translation> Find(const std::shared_ptr<const Kernel>& kernel,
                                          const Dispatch& dispatch) override {
    const std::shared_ptr<const Outline> outline = KnownOutline(kernel);
    if (outline == nullptr) return nullptr;
    const Specialization wanted = Specialization::Of(*outline, dispatch);
    for (auto entry = recent_.begin(); entry != recent_.end(); ++entry) {
      if ((*entry)->outline != outline || (*entry)->specialization != wanted) continue;
      recent_.splice(recent_.begin(), recent_, entry);
      return recent_.front();
    }
    return nullptr;
  }

  absl::StatusOr<std::shared_ptr<const Translation>> Translate(
      const std::shared_ptr<const Kernel>& kernel, const Dispatch& dispatch) override {
    if (std::shared_ptr<const Translation> found = Find(kernel, dispatch)) return found;
    if (compiler_ == nullptr) {
      ASSIGN_OR_RETURN(compiler_, jit::Compiler::Create());
    }
    auto made = std::make_shared<HostTranslation>();
    made->outline = KnownOutline(kernel);
    if (made->outline == nullptr) made->outline = std::make_shared<Outline>(kernel);
    made->specialization = Specialization::Of(*made->outline, dispatch);
    ASSIGN_OR_RETURN(made->code, compiler_->Compile(*made->outline, made->specialization));
    if (recent_.size() == kMostTranslations) recent_.pop_back();
    return recent_.emplace_front(std::move(made));
  }

 private:
  std::shared_ptr<const Outline> KnownOutline(const std::shared_ptr<const Kernel>& kernel) const {
    for (const auto& translation : recent_) {
      if (translation->outline->kernel == kernel) return translation->outline;
    }
    return nullptr;
  }

  std::unique_ptr<jit::Compiler> compiler_;
  std::list<std::shared_ptr<const HostTranslation>> recent_;
};

}  // namespace

std::unique_ptr<Translator> CreateTranslator() { return std::make_unique<CachingTranslator>(); }

}  // namespace cruller::simulator
