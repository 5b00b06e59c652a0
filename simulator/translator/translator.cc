// Keeps the most recently used translations, by kernel and specialization.
#include "simulator/translator/translator.h"

#include <pthread.h>

#include <csignal>
#include <list>

#include "simulator/memory/pages.h"
#include "simulator/translator/compiler.h"
#include "simulator/translator/worker.h"
#include "support/status.h"

namespace cruller::simulator {
namespace {

using jit::Outline;
using jit::Specialization;

constexpr size_t kMostTranslations = 256;

constexpr size_t kCompilerStackBytes = size_t{64} << 20;

// LLVM cannot recover from a failed allocation, so it starts only with room to spare. The C library
// reserves 128 MiB to make a heap for a new thread.
bool HasRoomToCompile(const Kernel& kernel) {
  constexpr size_t kHeapBytes = size_t{128} << 20, kBytesPerStep = 64 << 10;
  return AllocatePages(kCompilerStackBytes + kHeapBytes + kBytesPerStep * kernel.steps().size()) !=
         nullptr;
}

// LLVM recurses deeply, and the caller may be an application's thread with a small stack.
absl::Status OnLargeStack(absl::FunctionRef<absl::Status()> work) {
  struct Job {
    absl::FunctionRef<absl::Status()> work;
    absl::Status result;
  } job = {work, absl::ResourceExhaustedError("the translator cannot start a thread")};
  const auto start = [](void* argument) -> void* {
    auto* started = static_cast<Job*>(argument);
    started->result = started->work();
    return nullptr;
  };
  sigset_t all;
  sigfillset(&all);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kCompilerStackBytes);
  pthread_attr_setsigmask_np(&attributes, &all);
  if (pthread_t thread; pthread_create(&thread, &attributes, start, &job) == 0)
    pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  return job.result;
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
    if (!HasRoomToCompile(*kernel)) return absl::ResourceExhaustedError("memory is short");
    RETURN_IF_ERROR(OnLargeStack([&] { return Compile(*made); }));
    if (recent_.size() == kMostTranslations) recent_.pop_back();
    return recent_.emplace_front(std::move(made));
  }

 private:
  absl::Status Compile(HostTranslation& translation) {
    if (compiler_ == nullptr) {
      ASSIGN_OR_RETURN(compiler_, jit::Compiler::Create());
    }
    ASSIGN_OR_RETURN(translation.code,
                     compiler_->Compile(*translation.outline, translation.specialization));
    return absl::OkStatus();
  }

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
