// A thread that calls functions every tenth of a millisecond or so, for as long as they ask it to.
#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <thread>

#include "support/mutex.h"

namespace cruller::cuda {

// Any thread may use it. Its own starts with the first function, and sleeps while there is none.
class Poller {
 public:
  Poller() = default;
  Poller(const Poller&) = delete;
  ~Poller();

  // `poll` returns whether to be called again. Returns false if no thread could be had.
  bool Add(std::function<bool()> poll);

 private:
  using Polls = std::list<std::function<bool()>>;

  void Serve();

  Mutex mutex_;
  std::condition_variable_any changed_;
  Polls added_;
  bool is_closed_ = false;
  std::thread thread_;
};

}  // namespace cruller::cuda
