// The profile of `cruller run --profile`, as text and as a page.
#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "support/checks/records.h"

namespace cruller::cli {

class Profile {
 public:
  void Add(const LineCost& cost);
  void Add(const SourceText& source);

  // Each kernel's total and its dearest lines, the dearest kernel first.
  std::string AsText() const;
  // The same kernels, with every line of their source.
  std::string AsHtml() const;

 private:
  struct Kernel {
    LineCost total;
    std::map<std::tuple<std::string, std::string, uint64_t>, LineCost> lines;  // ID, file, line.
  };

  std::vector<const Kernel*> DearestFirst() const;
  std::string SourceOf(const std::string& id, uint64_t line) const;

  std::map<std::string, Kernel> kernels_;
  std::map<std::string, std::vector<std::string>> sources_;  // Their lines, by ID.
};

}  // namespace cruller::cli
