// Random statements on unions of arrays and vectors. LLVM keeps such a union in registers, as a
// vector or a wide integer, and so makes operations on types that no program spells.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "conformance/random/arithmetic.h"

namespace cruller::conformance {

// A few variables of one union type.
class Unions {
 public:
  // A statement, and the host's way to run it.
  struct Update {
    std::string text;
    std::function<void(Variables&)> run;
  };

  // `input` is what the kernel's `in` points to. The unions' bytes are in Variables from `index`.
  Unions(Random& random, const Bytes& input, size_t index);

  size_t size_bytes() const;  // Of all the variables.

  Update Declare();
  Update RandomUpdate(const OperandSource& scalar);
  Expression RandomElement(const ScalarType& type);
  // Each 8 bytes of each variable, as a ulong.
  std::vector<Expression> Contents() const;

 private:
  // One variable, as an array of one type.
  struct View {
    std::string name;
    const ScalarType* type;
    size_t index;

    Value Get(const Variables& item, size_t element) const;
    void Set(Variables& item, size_t element, Value value) const;
  };

  const ScalarType& RandomType();
  View ViewOf(size_t variable, const ScalarType& type) const;
  View RandomView(const ScalarType& type);
  Expression Element(const View& view, size_t element) const;
  Update Fill(const View& view);
  Update Combine();
  Update Copy();
  Update CopyPart();

  Random& random_;
  const Bytes& input_;
  const size_t index_;
  const size_t bytes_each_;
  std::vector<const ScalarType*> types_;  // The members'.
};

}  // namespace cruller::conformance
