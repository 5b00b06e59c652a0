// Keeps the most recently used translations, by kernel and specialization.
#include "simulator/translator/translator.h"

#include <sys/mman.h>

#include <chrono>
#include <cmath>
#include <cstring>
#include <list>

#include "simulator/translator/request.h"
#include "simulator/translator/worker.h"
#include "support/helper_process.h"
#include "support/status.h"

// The compiler's run-time library has these, and no header declares them.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" float __extendhfsf2(_Float16 value);
extern "C" _Float16 __truncsfhf2(float value);
extern "C" _Float16 __truncdfhf2(double value);
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace cruller::simulator {
namespace {

using jit::Outline;
using jit::Specialization;

constexpr size_t kMostTranslations = 256;

constexpr std::chrono::minutes kGeneratorTimeLimit(5);

// All but the first are what LLVM calls in place of instructions that the processor lacks.
std::vector<jit::HostFunction> HostFunctions() {
  std::vector<jit::HostFunction> functions;
  const auto add = [&](const std::string& name, auto* function) {
    functions.push_back({name, reinterpret_cast<uintptr_t>(function)});
  };
  const auto add_rounding = [&](const std::string& name, double (*wide)(double),
                                float (*narrow)(float)) {
    add(name, wide);
    add(name + "f", narrow);
  };
  add(jit::kAssistName, jit::Assist);
  add_rounding("floor", floor, floorf);
  add_rounding("ceil", ceil, ceilf);
  add_rounding("trunc", trunc, truncf);
  add_rounding("roundeven", roundeven, roundevenf);
  add("fma", static_cast<double (*)(double, double, double)>(fma));
  add("fmaf", fmaf);
  add("__extendhfsf2", __extendhfsf2);
  add("__truncsfhf2", __truncsfhf2);
  add("__truncdfhf2", __truncdfhf2);
  return functions;
}

absl::StatusOr<jit::Code> Load(jit::Reply reply) {
  const size_t size_bytes = reply.image.bytes.size();
  void* const start =
      mmap(nullptr, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return absl::ResourceExhaustedError("memory is short");
  jit::Code code = {std::move(reply.layout)};
  code.memory.reset(start, [size_bytes](void* mapped) { munmap(mapped, size_bytes); });
  std::memcpy(start, reply.image.bytes.data(), size_bytes);
  if (mprotect(start, size_bytes, PROT_READ | PROT_EXEC) != 0) {
    return absl::ResourceExhaustedError("the process may not run generated code");
  }
  code.pass = reinterpret_cast<jit::Pass>(static_cast<char*>(start) + reply.image.entry_offset);
  return code;
}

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
  explicit CachingTranslator(const std::string& generator_path)
      : generators_({generator_path}, kGeneratorTimeLimit) {}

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

    auto made = std::make_shared<HostTranslation>();
    made->outline = KnownOutline(kernel);
    if (made->outline == nullptr) made->outline = std::make_shared<Outline>(kernel);
    made->specialization = Specialization::Of(*made->outline, dispatch);
    ASSIGN_OR_RETURN(made->code, Generate(*kernel, made->specialization));
    if (recent_.size() == kMostTranslations) recent_.pop_back();
    return recent_.emplace_front(std::move(made));
  }

 private:
  absl::StatusOr<jit::Code> Generate(const Kernel& kernel, const Specialization& specialization) {
    const jit::Request request = {
        {reinterpret_cast<const char*>(kernel.code().data()), kernel.code().size()},
        kernel.gen().name,
        kernel.is_strict(),
        specialization,
        HostFunctions()};
    const absl::StatusOr<std::string> bytes = generators_.Call(Serialize(request));
    // Whatever ended the generator or kept it from starting, the interpreter gives the same result.
    if (!bytes.ok()) return absl::ResourceExhaustedError(bytes.status().message());
    ASSIGN_OR_RETURN(jit::Reply reply, jit::DeserializeReply(*bytes));
    return Load(std::move(reply));
  }

  std::shared_ptr<const Outline> KnownOutline(const std::shared_ptr<const Kernel>& kernel) const {
    for (const auto& translation : recent_) {
      if (translation->outline->kernel == kernel) return translation->outline;
    }
    return nullptr;
  }

  HelperPool generators_;
  std::list<std::shared_ptr<const HostTranslation>> recent_;
};

}  // namespace

std::unique_ptr<Translator> CreateTranslator(const std::string& generator_path) {
  return std::make_unique<CachingTranslator>(generator_path);
}

}  // namespace cruller::simulator
