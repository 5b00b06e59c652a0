#include "driver/i915/queue/recording.h"

#include <algorithm>
#include <utility>

#include "driver/i915/queue/local_ids.h"
#include "driver/i915/queue/step.h"
#include "support/arithmetic.h"
#include "support/status.h"

namespace cruller::i915 {

absl::StatusOr<std::shared_ptr<Batch>> Section::Write(const std::shared_ptr<Gpu>& gpu) {
  ASSIGN_OR_RETURN(std::shared_ptr<Batch> batch, Batch::Create(gpu));
  Encoder encoder(*gpu, *batch);
  LocalIds local_ids;
  start_mark = encoder.Mark();
  size_t count = 0;
  double fullness = 0;
  for (const auto& [dispatch, box, share] : walks) {
    fullness += share;
    if (count != 0 && (fullness > 1 || !encoder.HasRoomFor(*dispatch, box))) break;
    end_mark = encoder.Launch(*dispatch, box, scratch, local_ids);
    ++count;
  }
  encoder.End();
  walks = walks.first(count);
  return batch;
}

absl::StatusOr<std::shared_ptr<Batch>> Section::Take(const std::shared_ptr<Gpu>& gpu) {
  for (std::shared_ptr<Batch>& batch : idle) {
    // A thread that is about to wait for a batch must not find it running later work.
    if (batch.use_count() != 1) continue;
    batch->EraseMark(start_mark);
    batch->EraseMark(end_mark);
    return std::move(batch);
  }
  return Write(gpu);
}

void Section::GiveBack(std::shared_ptr<Batch> batch) noexcept {
  if (const auto place = std::ranges::find(idle, nullptr); place != idle.end())
    *place = std::move(batch);
}

absl::Status Recording::Cut(const std::shared_ptr<Gpu>& gpu, const Pace& pace,
                            const Scratch& scratch) {
  walks_.clear();
  size_t unmeasured_count = 0;
  for (const hal::RecordedDispatch& recorded : dispatches_) {
    const hal::Dispatch& dispatch = recorded.get();
    const Workload workload = Workload::Of(*gpu, dispatch);
    unmeasured_count += !pace.HasMeasured(workload);
    RETURN_IF_ERROR(hal::ForEachLaunch(
        dispatch, {UINT32_MAX, UINT32_MAX, UINT32_MAX}, [&](const hal::Launch& box) {
          const auto groups = uint64_t(std::min<GroupIndex>(CountGroups(box), UINT32_MAX));
          walks_.push_back(
              {&dispatch, box,
               pace.ShareOfRepeat(workload, CeilDiv(groups, workload.groups_per_wave))});
          return absl::OkStatus();
        }));
  }
  // The pace forgets a few measurements, where two workloads share a place in its table.
  if (unmeasured_count > dispatches_.size() / 4 ||
      std::ranges::any_of(walks_, [](const Walk& walk) { return walk.share > 1; })) {
    return absl::OkStatus();
  }
  std::vector<Section> sections;
  for (std::span<const Walk> rest = walks_; !rest.empty();) {
    Section& section = sections.emplace_back(Section{.walks = rest, .scratch = scratch});
    ASSIGN_OR_RETURN(section.idle.front(), section.Write(gpu));
    rest = rest.subspan(section.walks.size());
  }
  sections_ = std::move(sections);
  return absl::OkStatus();
}

std::span<Section> Recording::sections() {
  if (std::ranges::any_of(sections_, &Section::has_overrun)) return {};
  return sections_;
}

}  // namespace cruller::i915
