// Checks a dispatch, and shares its groups between the engines and the host's threads.
#include "simulator/dispatch/executor.h"

#include <algorithm>
#include <cfenv>
#include <limits>
#include <new>
#include <vector>

#include "hardware/isa/cost.h"
#include "hardware/isa/instruction.h"
#include "simulator/checks/checks.h"
#include "simulator/dispatch/kernel_cache.h"
#include "simulator/dispatch/thread_pool.h"
#include "simulator/dispatch/worker.h"
#include "simulator/eu/engine.h"
#include "support/status.h"
#include "support/text.h"

namespace cruller::simulator {
namespace {

// Costs, as the number of instructions that the interpreter runs in the same time.
constexpr double kTranslationBaseCost = 200'000;
constexpr double kTranslationCostPerStep = 3'000;
// A kernel that runs twice will run again, here or in a later process that finds its translation.
constexpr double kExpectedRepeats = 16;
constexpr double kWakeUpCost = 1'000;
constexpr double kTranslatedInstructionCost = 0.05;

// A worker takes at most this many threads' groups at once, so that cancellation is noticed.
constexpr uint64_t kMaxThreadsPerRange = 1 << 14;
// So many groups may wait for each other. No part has more EUs, which OpenCL calls compute units.
constexpr uint64_t kMaxResidentGroups = 72;
// One of them that has run for this long is taken to be waiting.
constexpr uint64_t kWaitingGroupInstructions = 1 << 20;
constexpr uint64_t kNoLimit = std::numeric_limits<uint64_t>::max();

// Rounds to nearest, keeps denormals and masks exceptions, whatever the application has set.
class DefaultFloatEnvironment {
 public:
  DefaultFloatEnvironment() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatEnvironment() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_;
};

absl::Status CheckShape(const Dispatch& dispatch) {
  const uint32_t threads = dispatch.threads_per_group;
  const uint32_t width = dispatch.simd_width;
  if (threads == 0 || threads > dispatch.scratch_slots ||
      (width != 8 && width != 16 && width != 32) ||
      dispatch.scratch_slots > Thread::kThreadIdMask + 1) {
    return absl::InvalidArgumentError(FormatText(
        "group-shape: the device cannot run groups of %d SIMD%d threads", threads, width));
  }
  const size_t payload_bytes = isa::kRegisterBytes + dispatch.per_thread_data.size() / threads +
                               dispatch.cross_thread_data.size();
  if (payload_bytes > Thread::kGrfBytes) {
    return absl::InvalidArgumentError(
        FormatText("payload-size: %d bytes do not fit in a thread's registers", payload_bytes));
  }
  return absl::OkStatus();
}

absl::Status CheckScratch(const Dispatch& dispatch) {
  const uint64_t needed = uint64_t{dispatch.scratch_slots} * dispatch.scratch_bytes_per_thread;
  const uint64_t mapped =
      dispatch.memory->From(dispatch.general_state.base + dispatch.scratch_offset).size();
  if (needed != 0 && needed <= mapped) return absl::OkStatus();
  return absl::InvalidArgumentError(FormatText(
      "scratch-slots: the kernel uses scratch, whose %d slots of %d bytes have %d bytes of memory",
      dispatch.scratch_slots, dispatch.scratch_bytes_per_thread, mapped));
}

// The number of groups, or kNoLimit if that overflows.
uint64_t CountGroups(const Dispatch& dispatch) {
  unsigned __int128 count = 1;
  for (int axis = 0; axis < 3; ++axis) {
    count *=
        std::max(dispatch.group_end[axis], dispatch.group_start[axis]) - dispatch.group_start[axis];
  }
  return std::min<unsigned __int128>(count, kNoLimit);
}

// One dispatch on its way through the engines.
class Job {
 public:
  Job(const Dispatch& dispatch, const RunOptions& options, CachedKernel& kernel, ThreadPool& pool,
      std::span<Worker> workers, size_t cores)
      : dispatch_(dispatch),
        options_(options),
        kernel_(kernel),
        pool_(pool),
        groups_(CountGroups(dispatch)),
        runs_all_at_once_(kernel.has_loop && kernel.synchronizes && groups_ > 1 &&
                          groups_ <= kMaxResidentGroups),
        // Threads that run at once need different IDs.
        workers_(
            workers.first(std::min<size_t>(runs_all_at_once_              ? groups_
                                           : Checks::IsThorough(dispatch) ? 1
                                                                          : cores,
                                           dispatch.scratch_slots / dispatch.threads_per_group))) {
    if (options.record_forms || options.record_costs) {
      profiles_.resize(workers_.size(),
                       {.steps = std::vector<Profile::Counts>(Steps() + 1),
                        .scoreboards = std::vector<Scoreboard>(dispatch.threads_per_group)});
    }
  }

  ~Job() {
    for (Worker& worker : workers_) worker.End();
  }

  absl::Status Run(Translator* translator, RunRecord& record) {
    const absl::Status status = RunEngines(translator, record);
    kernel_.interpreted_instructions += instructions_;
    record.interpreted_instructions += instructions_;
    record.longest_group_instructions =
        std::max<uint64_t>(record.longest_group_instructions, longest_group_);
    record.threads += next_group_ * dispatch_.threads_per_group;
    for (Worker& worker : workers_) {
      if (!worker.has_begun()) continue;
      record.footprint.Merge(worker.footprint());
      if (worker.checks())
        std::ranges::copy(worker.checks()->findings(), std::back_inserter(record.findings));
    }
    record.thread_fault = thread_fault_;
    for (const Profile& profile : profiles_) AddProfile(profile, record);
    return status;
  }

 private:
  size_t Steps() const { return kernel_.kernel->steps().size(); }
  uint64_t GroupsLeft() const { return groups_ - next_group_; }
  double ThreadsLeft() const {
    return static_cast<double>(GroupsLeft()) * dispatch_.threads_per_group;
  }

  // Translating pays once the interpreter has spent, or is about to spend, as long as it takes.
  absl::Status RunEngines(Translator* translator, RunRecord& record) {
    const bool may_translate = translator != nullptr && !kernel_.untranslatable &&
                               options_.engine != EngineChoice::kInterpreter &&
                               !dispatch_.check_accesses && profiles_.empty() && !dispatch_.pixels;
    std::shared_ptr<const Translation> translation;
    if (may_translate) translation = translator->Find(kernel_.kernel, dispatch_);
    if (may_translate && translation == nullptr) {
      const double spent = static_cast<double>(kernel_.interpreted_instructions);
      const double cost = kTranslationBaseCost + kTranslationCostPerStep * Steps();
      const double budget = (spent == 0 ? cost : cost / kExpectedRepeats) - spent;
      // With a loop, even one group may take long, so a large dispatch is not measured first.
      const double least_work = kernel_.has_loop ? ThreadsLeft() * Steps() : 0;
      if (options_.engine == EngineChoice::kAutomatic && least_work < budget &&
          !runs_all_at_once_) {
        RETURN_IF_ERROR(InterpretFirstGroup());
        if (EstimatedRest() < budget) RETURN_IF_ERROR(InterpretRest(budget));
        if (GroupsLeft() == 0) return absl::OkStatus();
      }
      auto translated = translator->Translate(kernel_.kernel, dispatch_);
      kernel_.untranslatable = absl::IsUnimplemented(translated.status());
      if (!kernel_.untranslatable && !absl::IsResourceExhausted(translated.status())) {
        ASSIGN_OR_RETURN(translation, std::move(translated));
      }
    }
    if (translation != nullptr) {
      record.translated = true;
      return RunTranslation(*translation);
    }
    if (next_group_ == 0 && !kernel_.has_loop) RETURN_IF_ERROR(InterpretFirstGroup());
    return InterpretRest(std::numeric_limits<double>::infinity());
  }

  // In instructions, from the groups so far. With none so far, it may be any amount.
  double EstimatedRest() const {
    if (next_group_ == 0) return std::numeric_limits<double>::infinity();
    return static_cast<double>(instructions_) / next_group_ * GroupsLeft();
  }

  int WorkersFor(double cost) const {
    return cost < kWakeUpCost ? 1 : std::min<uint64_t>(workers_.size(), GroupsLeft());
  }

  absl::Status InterpretFirstGroup() { return Interpret(1, 1); }
  absl::Status InterpretRest(double budget) {
    return Interpret(WorkersFor(EstimatedRest()), budget);
  }

  // Starts groups until none is left, or the dispatch has run `budget` instructions.
  absl::Status Interpret(int worker_count, double budget) {
    return OnWorkers(worker_count, [&](Worker& worker) {
      while (static_cast<double>(instructions_) < budget) {
        const GroupRange range = Take(1);
        if (range.count == 0) break;
        Group& group = worker.StartGroup(range.first);
        const uint64_t before = group.instructions;
        const absl::Status status = worker.Interpret(*kernel_.kernel, kernel_.interpreter, [&] {
          const uint64_t spent = group.instructions - before;
          if (spent > kWaitingGroupInstructions) CallHelpers();
          return Stopped() || spent > options_.max_group_instructions;
        });
        CountGroup(group.instructions - before);
        RETURN_IF_ERROR(status);
      }
      return absl::OkStatus();
    });
  }

  void CountGroup(uint64_t instructions) {
    instructions_ += instructions;
    uint64_t longest = longest_group_;
    while (longest < instructions && !longest_group_.compare_exchange_weak(longest, instructions)) {
    }
  }

  absl::Status RunTranslation(const Translation& translation) {
    const int worker_count = WorkersFor(
        kernel_.has_loop ? kWakeUpCost : ThreadsLeft() * Steps() * kTranslatedInstructionCost);
    const uint64_t most = std::max<uint64_t>(kMaxThreadsPerRange / dispatch_.threads_per_group, 1);
    // Ranges shrink toward the end, so that the workers finish together.
    const auto next = [&] {
      const uint64_t share = worker_count == 1 ? most : GroupsLeft() / (4 * worker_count);
      return Take(std::clamp<uint64_t>(share, 1, most));
    };
    return OnWorkers(worker_count, [&](Worker& worker) {
      return translation.Run(worker.StartGroup(0), next, options_.cancel);
    });
  }

  bool Stopped() const { return failed_ || (options_.cancel != nullptr && *options_.cancel); }

  GroupRange Take(uint64_t count) {
    if (Stopped()) return {};
    GroupRange range = {.first = next_group_};
    do {
      range.count = std::min(count, groups_ - range.first);
    } while (!next_group_.compare_exchange_weak(range.first, range.first + range.count));
    return range;
  }

  void CallHelpers() {
    if (!may_help_.exchange(true)) may_help_.notify_all();
  }

  absl::Status OnWorkers(int count, absl::FunctionRef<absl::Status(Worker&)> work) {
    absl::Status first_fault;
    pool_.Run(count, [&](int number) {
      if (number != 0) may_help_.wait(false);
      Worker& worker = workers_[number];
      absl::Status status;
      try {
        if (!worker.has_begun()) {
          worker.Begin(dispatch_, number, profiles_.empty() ? nullptr : &profiles_[number]);
        }
        status = work(worker);
      } catch (const std::bad_alloc&) {
        status = absl::ResourceExhaustedError("");  // With no message, it allocates nothing.
      }
      const bool is_first_fault = !status.ok() && !failed_.exchange(true);
      CallHelpers();
      if (!is_first_fault) return;
      first_fault = std::move(status);
      if (worker.has_begun()) thread_fault_ = worker.thread_fault();
    });
    if (first_fault.ok() && GroupsLeft() != 0 && Stopped()) {
      return absl::CancelledError("the dispatch was cancelled");
    }
    return first_fault;
  }

  void AddProfile(const Profile& profile, RunRecord& record) const {
    for (size_t i = 0; i < Steps(); ++i) {
      const Profile::Counts& counts = profile.steps[i];
      if (counts.executions == 0) continue;
      const Step& step = kernel_.kernel->steps()[i];
      const uint64_t channels = counts.executions * step.instruction.execution_size;
      record.instructions += counts.executions;
      record.instruction_channels += channels;
      record.costs.push_back(
          {.code_offset_bytes = step.offset,
           .issue_cycles =
               counts.executions * isa::IssueCycles(step.instruction, dispatch_.gen->isa),
           .cache_lines = counts.cache_lines,
           .spill_bytes = counts.scratch_message_bytes,
           .lanes = step.instruction.no_mask ? 0 : channels,
           .idle_lanes = counts.idle_lanes});
    }
    record.messages += profile.messages;
    record.local_bank_turns += profile.local_bank_turns;
    for (size_t i = 0; i < profile.critical_path.size(); ++i)
      record.critical_path[i] += profile.critical_path[i];
    if (options_.record_forms) kernel_.forms.Add(profile, record.new_forms);
  }

  const Dispatch& dispatch_;
  const RunOptions& options_;
  CachedKernel& kernel_;
  ThreadPool& pool_;
  const uint64_t groups_;
  const bool runs_all_at_once_;  // Each group has a host thread, since it may wait for the others.
  const std::span<Worker> workers_;
  std::vector<Profile> profiles_;  // By worker.
  std::atomic<uint64_t> next_group_ = 0;
  std::atomic<uint64_t> instructions_ = 0;
  std::atomic<uint64_t> longest_group_ = 0;
  std::atomic<bool> failed_ = false;
  // Races are found between the groups of one worker, so the others hold back until they are
  // needed.
  std::atomic<bool> may_help_ = !Checks::IsThorough(dispatch_);
  std::optional<hardware::ThreadFault> thread_fault_;
};

}  // namespace

struct Executor::State {
  std::unique_ptr<Translator> translator;
  size_t cores = 0;
  std::vector<Worker> workers;
  KernelCache kernels;
  ThreadPool pool;
};

Executor::Executor(std::unique_ptr<Translator> translator, int host_threads)
    : state_(std::make_unique<State>()) {
  state_->translator = std::move(translator);
  state_->cores = host_threads > 0 ? host_threads : ThreadPool::CoreCount();
  state_->workers = std::vector<Worker>(std::max(state_->cores, kMaxResidentGroups));
}

Executor::~Executor() = default;

absl::Status Executor::Run(const Dispatch& dispatch, const RunOptions& options, RunRecord& record) {
  const DefaultFloatEnvironment environment;  // The pool's threads inherit it when they start.
  RETURN_IF_ERROR(CheckShape(dispatch));
  ASSIGN_OR_RETURN(CachedKernel * kernel, state_->kernels.Get(dispatch));
  record.code_hash = kernel->hash;
  if (kernel->uses_scratch) RETURN_IF_ERROR(CheckScratch(dispatch));
  if (CountGroups(dispatch) == 0) return absl::OkStatus();
  return Job(dispatch, options, *kernel, state_->pool, state_->workers, state_->cores)
      .Run(state_->translator.get(), record);
}

}  // namespace cruller::simulator
