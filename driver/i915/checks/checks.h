// For a render node that checks or profiles: says what to watch in a batch, and reports the result.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "driver/i915/checks/walker.h"
#include "hardware/render_node.h"

namespace cruller::i915 {

// Those of one batch.
class Checks {
 public:
  // What a device has put in the user's files already, so that it need not again.
  using Reported = std::set<std::string>;

  static bool AreWanted(const hardware::RenderNode& node);
  explicit Checks(const hardware::RenderNode& node) : checks_accesses_(node.ChecksAccesses()) {}

  // To be called before a launch is encoded, with the number of walkers that the batch has so far.
  void SetWalker(size_t place, const hal::Dispatch& dispatch, const hal::Launch& launch);

  const std::shared_ptr<hardware::BatchChecks>& shared() const { return shared_; }

  // Once the batch has ended, appends its findings and costs to the files that ask for them.
  void Record(Reported& reported) const;
  // The batch's fault in the program's terms, which it also prints. Empty if it had none.
  std::string Explain() const;

 private:
  std::optional<Finding> Fault() const;

  const bool checks_accesses_;
  const std::shared_ptr<hardware::BatchChecks> shared_ = std::make_shared<hardware::BatchChecks>();
  std::vector<std::optional<CheckedWalker>> walkers_;
};

}  // namespace cruller::i915
