// Takes 32-bit addresses apart into sums, and adds the terms up again by how often they change. So
// addresses share their varying part, and the rest is scalar arithmetic or leaves its loop.
#include <bit>
#include <map>

#include "backend/gen/prepare/passes.h"
#include "backend/lowering/operations.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/Local.h"

namespace cruller::gen {
namespace {

using llvm::dyn_cast;
using llvm::Instruction;
using llvm::Value;
using namespace llvm::PatternMatch;

using NodeId = uint32_t;

constexpr int kDeepest = 12;
constexpr size_t kMostTerms = 12;
constexpr unsigned kMostUses = 128;  // Of a value that is thought to die.

// How often a value is computed.
struct Rate {
  bool varies = false;
  uint32_t loop_depth = 0;

  auto operator<=>(const Rate&) const = default;
};

// A value of the function, or arithmetic that is not in it yet.
struct Node {
  Value* leaf = nullptr;
  Instruction::BinaryOps opcode = Instruction::Add;
  NodeId a = kNone;
  NodeId b = kNone;
  Rate rate;
  Value* computed = nullptr;  // The last place where it was.
};

// Modulo 2^32.
struct Sum {
  std::map<NodeId, uint32_t> factors;
  uint32_t constant = 0;

  void Add(const Sum& other, uint32_t factor) {
    constant += other.constant * factor;
    for (const auto& [node, own] : other.factors) {
      if ((factors[node] += own * factor) == 0) factors.erase(node);
    }
  }
};

struct Address {
  Instruction* pointer;
  NodeId node;
  NodeId varying_part;
};

double CostOf(Rate rate, bool multiplies_dwords) {
  return AssumedExecutions({.loop_depth = rate.loop_depth}) * (rate.varies ? 2 : 1) *
         (multiplies_dwords ? 2 : 1);
}

// Whether a product with it is as quick as a sum.
bool IsWord(const Value* value) {
  return value != nullptr && (llvm::isa<llvm::Constant>(value) ||
                              lowering::OperationOf(*value) == lowering::Operation::kLocalId);
}

class AddressRewriter {
 public:
  explicit AddressRewriter(StructuredKernel& structured)
      : structured_(structured), b_(structured.blocks[0]->getContext()) {}

  bool Run() {
    std::vector<Address> addresses;
    for (llvm::BasicBlock* block : structured_.blocks) {
      for (Instruction& instruction : *block) {
        if (llvm::isa<llvm::IntToPtrInst>(instruction) &&
            instruction.getOperand(0)->getType()->isIntegerTy(32)) {
          addresses.push_back(Plan(instruction));
        }
      }
    }
    KeepThoseThatGain(addresses);
    if (addresses.empty()) return false;
    dominators_.recalculate(*structured_.blocks[0]->getParent());
    llvm::SmallVector<llvm::WeakTrackingVH> replaced;
    for (const Address& address : addresses) {
      replaced.push_back(address.pointer->getOperand(0));
      address.pointer->setOperand(0, Compute(address.node, address.pointer));
    }
    llvm::RecursivelyDeleteTriviallyDeadInstructionsPermissive(replaced);
    return true;
  }

 private:
  const FlowNode& FlowOf(const Instruction& instruction) const {
    return structured_.flow.nodes[structured_.block_ids.lookup(instruction.getParent())];
  }

  Rate RateOf(const Value* value) const {
    const auto* instruction = dyn_cast<Instruction>(value);
    return instruction ? Rate{structured_.varying.contains(value), FlowOf(*instruction).loop_depth}
                       : Rate{};
  }

  NodeId Intern(const Node& node) {
    const auto [entry, is_new] =
        ids_.try_emplace({node.leaf, node.opcode, node.a, node.b}, nodes_.size());
    if (is_new) nodes_.push_back(node);
    return entry->second;
  }
  NodeId Leaf(Value* value) { return Intern({.leaf = value, .rate = RateOf(value)}); }

  // Either side of a sum may be kNone.
  NodeId Make(Instruction::BinaryOps opcode, NodeId a, NodeId b) {
    if (a == kNone || b == kNone) return std::min(a, b);
    const Rate first = nodes_[a].rate, second = nodes_[b].rate;
    return Intern({nullptr,
                   opcode,
                   a,
                   b,
                   {first.varies || second.varies, std::max(first.loop_depth, second.loop_depth)}});
  }

  NodeId Scale(NodeId id, uint32_t factor) {
    if (factor == 1) return id;
    const Node node = nodes_[id];
    if (node.opcode == Instruction::Mul && nodes_[node.b].rate < node.rate) {
      return Make(Instruction::Mul, node.a, Scale(node.b, factor));
    }
    return std::has_single_bit(factor)
               ? Make(Instruction::Shl, id, Leaf(b_.getInt32(std::countr_zero(factor))))
               : Make(Instruction::Mul, id, Leaf(b_.getInt32(factor)));
  }

  // Adds up the terms of each rate. The result has one term for each.
  std::map<Rate, std::pair<NodeId, uint32_t>> Gather(const Sum& sum) {
    std::map<Rate, Sum> by_rate;
    for (const auto& [node, factor] : sum.factors)
      by_rate[nodes_[node].rate].factors[node] = factor;
    std::map<Rate, std::pair<NodeId, uint32_t>> gathered;
    for (const auto& [rate, terms] : by_rate) {
      int shift = 31;
      for (const auto& [node, factor] : terms.factors)
        shift = std::min(shift, std::countr_zero(factor));
      NodeId total = kNone;
      for (const auto& [node, factor] : terms.factors) {
        const int32_t rest = static_cast<int32_t>(factor) >> shift;
        total = rest == -1 && total != kNone ? Make(Instruction::Sub, total, node)
                                             : Make(Instruction::Add, total, Scale(node, rest));
      }
      gathered[rate] = {total, 1U << shift};
      if (terms.factors.size() == 1) gathered[rate] = *terms.factors.begin();
    }
    return gathered;
  }

  Sum Multiply(const Sum& sum, Value* uniform) {
    const NodeId by = Leaf(uniform);
    Sum product;
    if (sum.constant != 0) product.factors[by] = sum.constant;
    for (const auto& [rate, term] : Gather(sum))
      product.factors[Make(Instruction::Mul, term.first, by)] = term.second;
    return product;
  }

  Sum Expand(Value* value, int depth = kDeepest) {
    if (const auto* constant = dyn_cast<llvm::ConstantInt>(value))
      return {.constant = static_cast<uint32_t>(constant->getZExtValue())};
    if (const auto found = sums_.find(value); found != sums_.end()) return found->second;
    Value* x = nullptr;
    Value* y = nullptr;
    uint64_t constant = 0;
    const Sum whole = {{{Leaf(value), 1}}};
    Sum sum;
    if (depth == 0) {
      sum = whole;
    } else if (const bool subtracts = match(value, m_Sub(m_Value(x), m_Value(y)));
               subtracts || match(value, m_Add(m_Value(x), m_Value(y)))) {
      sum = Expand(x, depth - 1);
      sum.Add(Expand(y, depth - 1), subtracts ? -1 : 1);
    } else if (match(value, m_Shl(m_Value(x), m_ConstantInt(constant)))) {
      sum.Add(Expand(x, depth - 1), 1U << constant % 32);
    } else if (match(value, m_c_Mul(m_Value(x), m_ConstantInt(constant)))) {
      sum.Add(Expand(x, depth - 1), constant);
    } else if (match(value, m_Mul(m_Value(x), m_Value(y))) &&
               !(RateOf(x).varies && RateOf(y).varies)) {
      if (RateOf(x) < RateOf(y)) std::swap(x, y);
      sum = Multiply(Expand(x, depth - 1), y);
    } else {
      return sums_[value] = whole;
    }
    return sums_[value] = sum.factors.size() <= kMostTerms ? sum : whole;
  }

  // The constant comes last, where the merging of accesses looks for it.
  Address Plan(Instruction& pointer) {
    const Sum sum = Expand(pointer.getOperand(0));
    std::array<NodeId, 2> parts = {kNone, kNone};  // Uniform, then varying.
    for (const auto& [rate, term] : Gather(sum)) {
      parts[rate.varies] =
          Make(Instruction::Add, parts[rate.varies], Scale(term.first, term.second));
    }
    NodeId node = Make(Instruction::Add, parts[1], parts[0]);
    if (sum.constant != 0 || node == kNone)
      node = Make(Instruction::Add, node, Leaf(b_.getInt32(sum.constant)));
    return {&pointer, node, parts[1]};
  }

  // The cost of what would die, less that of what would be added.
  double Gain(llvm::ArrayRef<Address> addresses) const {
    double gain = 0;
    llvm::DenseSet<NodeId> seen;
    llvm::DenseSet<const Value*> leaves;
    std::vector<NodeId> added;
    std::vector<const Value*> released;
    for (const Address& address : addresses) {
      added.push_back(address.node);
      released.push_back(address.pointer->getOperand(0));
    }
    while (!added.empty()) {
      const NodeId id = added.back();
      added.pop_back();
      const Node& node = nodes_[id];
      if (node.leaf != nullptr) leaves.insert(node.leaf);
      if (node.leaf != nullptr || !seen.insert(id).second) continue;
      gain -= CostOf(node.rate, node.opcode == Instruction::Mul && !IsWord(nodes_[node.a].leaf) &&
                                    !IsWord(nodes_[node.b].leaf));
      added.insert(added.end(), {node.a, node.b});
    }
    llvm::DenseMap<const Value*, unsigned> uses_left;
    while (!released.empty()) {
      const auto* old = dyn_cast<llvm::BinaryOperator>(released.back());
      released.pop_back();
      if (old == nullptr || leaves.contains(old) || old->hasNUsesOrMore(kMostUses)) continue;
      if (--uses_left.try_emplace(old, old->getNumUses()).first->second != 0) continue;
      gain += CostOf(RateOf(old), old->getOpcode() == Instruction::Mul &&
                                      llvm::none_of(old->operand_values(), IsWord));
      llvm::append_range(released, old->operand_values());
    }
    return gain;
  }

  // Those with one varying part change together or not at all.
  void KeepThoseThatGain(std::vector<Address>& addresses) const {
    std::map<NodeId, std::vector<Address>> groups;
    for (const Address& address : addresses) groups[address.varying_part].push_back(address);
    double apart = 0;
    std::erase_if(groups, [&](const auto& group) {
      const double gain = Gain(group.second);
      apart += std::max(gain, 0.0);
      return gain <= 0;
    });
    if (Gain(addresses) > apart) return;
    std::erase_if(addresses,
                  [&](const Address& address) { return !groups.contains(address.varying_part); });
  }

  // The calls come in the order of the code.
  Value* Compute(NodeId id, Instruction* before) {
    Node& node = nodes_[id];
    if (node.leaf != nullptr) return node.leaf;
    while (FlowOf(*before).loop_depth > node.rate.loop_depth) {
      const BlockId header = structured_.flow.loops[FlowOf(*before).loop].header;
      before = structured_.blocks[structured_.flow.nodes[header].predecessors[0]]->getTerminator();
    }
    const auto* last = llvm::dyn_cast_or_null<Instruction>(node.computed);
    if (last != nullptr && dominators_.dominates(last->getParent(), before->getParent()))
      return node.computed;
    Value* a = Compute(node.a, before);
    Value* b = Compute(node.b, before);
    b_.SetInsertPoint(before);
    return node.computed = b_.CreateBinOp(node.opcode, a, b);
  }

  StructuredKernel& structured_;
  llvm::IRBuilder<> b_;
  llvm::DominatorTree dominators_;
  std::vector<Node> nodes_;
  std::map<std::tuple<const Value*, Instruction::BinaryOps, NodeId, NodeId>, NodeId> ids_;
  llvm::DenseMap<const Value*, Sum> sums_;
};

}  // namespace

void RegroupAddresses(StructuredKernel& structured) {
  if (AddressRewriter(structured).Run()) AnalyzeUniformity(structured);
}

}  // namespace cruller::gen
