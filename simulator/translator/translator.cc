// Keeps translations by kernel and specialization: the most recently used in memory, and others in
// the kernel cache.
#include "simulator/translator/translator.h"

#include <cpuid.h>
#include <sys/mman.h>

#include <chrono>
#include <cmath>
#include <cstring>
#include <list>

#include "absl/strings/str_cat.h"
#include "simulator/translator/request.h"
#include "simulator/translator/worker.h"
#include "support/build_id.h"
#include "support/cache_folder.h"
#include "support/helper/helper_process.h"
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

struct HostFunction {
  std::string name;
  uint64_t address = 0;
};

// All but the first are what LLVM calls in place of instructions that the processor lacks.
std::vector<HostFunction> HostFunctions() {
  std::vector<HostFunction> functions;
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

// What the generator's choice of instructions depends on.
std::string DescribeProcessor() {
  unsigned a = 0, b = 0, c = 0, d = 0;
  __get_cpuid(1, &a, &b, &c, &d);
  std::string text = absl::StrCat(a, " ", c, " ", d);  // The other register names the core.
  for (const auto [leaf, part] : {std::array{7U, 0U}, {7, 1}, {0xD, 0}, {0x8000'0001, 0}}) {
    if (__get_cpuid_count(leaf, part, &a, &b, &c, &d) != 0)
      absl::StrAppend(&text, " ", a, " ", b, " ", c, " ", d);
  }
  return text;
}

absl::StatusOr<jit::Code> Load(std::string_view reply_bytes) {
  ASSIGN_OR_RETURN(jit::Reply reply, jit::DeserializeReply(reply_bytes));
  const size_t size_bytes = reply.image.bytes.size();
  void* const start =
      mmap(nullptr, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return absl::ResourceExhaustedError("memory is short");
  jit::Code code = {std::move(reply.layout)};
  code.memory.reset(start, [size_bytes](void* mapped) { munmap(mapped, size_bytes); });
  std::memcpy(start, reply.image.bytes.data(), size_bytes);
  const std::vector<HostFunction> functions = HostFunctions();
  auto* const table =
      reinterpret_cast<uint64_t*>(static_cast<char*>(start) + reply.image.table_offset);
  for (uint64_t& entry : std::span(table, reply.image.table_entries))
    entry = functions[entry - 1].address;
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
      : generators_({generator_path}, kGeneratorTimeLimit),
        maker_(ReadBuildId(generator_path) + OwnBuildId() + DescribeProcessor()) {}

  std::shared_ptr<const Translation> Find(const std::shared_ptr<const Kernel>& kernel,
                                          const Dispatch& dispatch) override {
    const std::shared_ptr<HostTranslation>& entry = EntryFor(kernel, dispatch);
    return entry->code.pass != nullptr ? entry : nullptr;
  }

  absl::StatusOr<std::shared_ptr<const Translation>> Translate(
      const std::shared_ptr<const Kernel>& kernel, const Dispatch& dispatch) override {
    const std::shared_ptr<HostTranslation>& entry = EntryFor(kernel, dispatch);
    if (entry->code.pass != nullptr) return entry;
    const std::string request = RequestFor(*entry);
    const absl::StatusOr<std::string> reply = generators_.Call(request);
    // Whatever ended the generator or kept it from starting, the interpreter gives the same result.
    if (!reply.ok()) return absl::ResourceExhaustedError(reply.status().message());
    ASSIGN_OR_RETURN(entry->code, Load(*reply));
    if (folder_) folder_->Store(request + maker_, *reply);
    return entry;
  }

 private:
  static std::string RequestFor(const HostTranslation& entry) {
    const Kernel& kernel = *entry.outline->kernel;
    jit::Request request = {
        {reinterpret_cast<const char*>(kernel.code().data()), kernel.code().size()},
        kernel.gen().name,
        kernel.is_strict(),
        entry.specialization};
    for (HostFunction& function : HostFunctions())
      request.host_functions.push_back(std::move(function.name));
    return Serialize(request);
  }

  // An entry with no code remembers that the kernel cache has none.
  const std::shared_ptr<HostTranslation>& EntryFor(const std::shared_ptr<const Kernel>& kernel,
                                                   const Dispatch& dispatch) {
    const auto known = std::ranges::find(recent_, kernel,
                                         [](const auto& entry) { return entry->outline->kernel; });
    const std::shared_ptr<const Outline> outline =
        known != recent_.end() ? (*known)->outline : std::make_shared<Outline>(kernel);
    Specialization wanted = Specialization::Of(*outline, dispatch);
    for (auto entry = known; entry != recent_.end(); ++entry) {
      if ((*entry)->outline != outline || (*entry)->specialization != wanted) continue;
      recent_.splice(recent_.begin(), recent_, entry);
      return recent_.front();
    }
    auto made = std::make_shared<HostTranslation>();
    made->outline = outline;
    made->specialization = std::move(wanted);
    if (const auto reply = folder_ ? folder_->Find(RequestFor(*made) + maker_) : std::nullopt) {
      made->code = Load(*reply).value_or(jit::Code{});
    }
    if (recent_.size() == kMostTranslations) recent_.pop_back();
    return recent_.emplace_front(std::move(made));
  }

  HelperPool generators_;
  const std::string maker_;  // All that a reply depends on besides its request.
  const std::optional<CacheFolder> folder_ = KernelCacheFolder();
  std::list<std::shared_ptr<HostTranslation>> recent_;
};

}  // namespace

std::unique_ptr<Translator> CreateTranslator(const std::string& generator_path) {
  return std::make_unique<CachingTranslator>(generator_path);
}

}  // namespace cruller::simulator
