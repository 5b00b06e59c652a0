#include "simulator/checks/races.h"

#include <algorithm>
#include <iterator>

namespace cruller::simulator {
namespace {

// About a gibibyte. Beyond it, all is forgotten.
constexpr size_t kMaxPages = 12'000;

}  // namespace

void RaceCheck::StartGroup(const std::array<uint32_t, 3>& id) {
  groups_.push_back({id, ++now_});
  last_barrier_ = last_local_barrier_ = last_global_barrier_ = last_fence_ = now_;
  last_atomic_ = acquired_ = 0;
}

void RaceCheck::Fence(uint32_t thread, bool is_local_too) {
  acquired_ = last_atomic_;
  thread_fences_[thread % thread_fences_.size()] = last_fence_ = ++now_;
  if (is_local_too) thread_local_fences_[thread % thread_local_fences_.size()] = now_;
}

void RaceCheck::OpenBarrier(bool has_local_fence) {
  const bool has_fence = last_fence_ > last_barrier_;
  acquired_ = last_atomic_;
  last_barrier_ = ++now_;
  if (has_local_fence) last_local_barrier_ = now_;
  if (has_fence) last_global_barrier_ = now_;
}

bool RaceCheck::MayBeWritten(uint64_t address) const {
  return std::ranges::any_of(bounds_.global, [&](const hardware::GlobalBound& bound) {
    return bound.is_output && bound.Contains(address, 1);
  });
}

RaceCheck::Dword& RaceCheck::DwordAt(bool is_local, uint64_t index) {
  if (pages_.size() > kMaxPages) pages_.clear();
  std::unique_ptr<Page>& page = pages_[index / kPageDwords * 2 + is_local];
  if (page == nullptr) page = std::make_unique<Page>();
  return (*page)[index % kPageDwords];
}

const RaceCheck::GroupHistory& RaceCheck::GroupAt(Time time) const {
  return *std::prev(std::ranges::upper_bound(groups_, time, {}, &GroupHistory::start));
}

bool RaceCheck::Races(const Visit& earlier, const Visit& visit, bool is_local) const {
  if ((earlier.bytes & visit.bytes) == 0 || (earlier.atomic && visit.atomic)) return false;
  if (earlier.time >= groups_.back().start) {
    if (earlier.time < (is_local ? last_local_barrier_ : last_global_barrier_)) return false;
    // A thread's lanes run in step, so a fence is a barrier to them.
    if (earlier.thread == visit.thread && earlier.is_copying == visit.is_copying &&
        (earlier.channel == visit.channel || earlier.is_whole_thread || visit.is_whole_thread ||
         earlier.time < (is_local ? thread_local_fences_ : thread_fences_)[visit.thread])) {
      return false;
    }
  } else if (is_local) {
    return false;
  }
  // Any release and any later acquisition count, whichever variables they use.
  const bool is_published = earlier.atomic || earlier.time < GroupAt(earlier.time).released;
  return !is_published || earlier.time > acquired_;
}

std::optional<Objection> RaceCheck::Record(const MemoryAccess& access, Dword& dword,
                                           const Visit& visit) {
  const bool is_local = access.space == MemoryAccess::Space::kLocal;
  std::optional<Objection> objection;
  const auto compare = [&](const Visit& earlier, bool wrote) {
    if (objection || !Races(earlier, visit, is_local)) return;
    objection = {"a data race", access.ForDriver(hardware::BadAccess::Fault::kRace)};
    objection->access->other = {GroupAt(earlier.time).id, earlier.channel,
                                earlier.code_offset_bytes};
    objection->access->other_writes = wrote;
  };
  // An atomic that changes nothing is a read. Many kernels have all their work-items store one
  // value, and no order of those can matter.
  const bool writes = access.write && !(access.atomic && access.changes_nothing);
  if (!(writes && access.changes_nothing)) compare(dword.write, true);
  for (const Visit& update : dword.updates) compare(update, true);
  if (writes) {
    for (const Visit& read : dword.reads) compare(read, false);
  }
  if (writes && !access.atomic) {
    dword.write = visit;
  } else {
    auto& [last, other] = writes ? dword.updates : dword.reads;
    if (last.channel != visit.channel || last.time < groups_.back().start) other = last;
    last = visit;
  }
  return objection;
}

std::optional<Objection> RaceCheck::Observe(const MemoryAccess& access, const Actor& actor) {
  const bool is_local = access.space == MemoryAccess::Space::kLocal;
  if (!is_local &&
      !(access.space == MemoryAccess::Space::kGlobal && MayBeWritten(access.address))) {
    return std::nullopt;
  }
  if (access.atomic) {
    groups_.back().released = last_fence_;
    last_atomic_ = now_;
  }
  Visit visit = {.time = now_,
                 .code_offset_bytes = actor.place.code_offset_bytes,
                 .channel = uint16_t(actor.place.channel_in_group),
                 .thread = uint8_t(actor.thread),
                 .atomic = access.atomic,
                 .is_whole_thread = actor.is_whole_thread,
                 .is_copying = actor.is_copying};
  std::optional<Objection> first;
  const uint64_t bytes = ((uint64_t{1} << access.size_bytes) - 1) << access.address % 4;
  for (uint64_t i = 0; bytes >> 4 * i != 0; ++i) {
    visit.bytes = bytes >> 4 * i & 15;
    auto objection = Record(access, DwordAt(is_local, access.address / 4 + i), visit);
    if (!first) first = std::move(objection);
  }
  return first;
}

}  // namespace cruller::simulator
