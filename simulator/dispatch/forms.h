// Names the ways in which a kernel used the hardware, so that two compilers can be compared.
//
// A form leaves out register numbers, addresses and values. An instruction has one form of each
// kind below, since a rule of the hardware relates a few of its properties and never all of them.
//
//   instruction:  the operation, its execution size, and the exact type and file of each operand
//   mask:         the operation, its channels, NoMask, the predicate and the options
//   region:       the execution size, the destination's region and that of one source
//   message:      what the descriptors ask, and the size, mask and destination type of the send
//   header:       whether one dword of a message's header is zero, as in r0, or something else
//   sequence:     what two neighbouring instructions are, and what they write
#pragma once

#include <set>
#include <string>
#include <vector>

#include "simulator/eu/kernel.h"
#include "simulator/eu/profile.h"

namespace cruller::simulator {

// Belongs to one kernel, and remembers what it has already named.
class FormRecorder {
 public:
  // Low-power parts have region rules of their own for 64-bit operands and 32-bit multiplies, so
  // another part's use of such a form proves nothing for them.
  explicit FormRecorder(const Kernel& kernel);

  // Adds the forms of whatever the profile shows for the first time.
  void Add(const Profile& profile, std::set<std::string>& forms);

 private:
  const Kernel& kernel_;
  std::vector<bool> executed_;  // By step.
  SentMessages sent_;
};

}  // namespace cruller::simulator
