// Finds which functions of a module take or return images, samplers and events. The translator
// makes plain pointers of all three.
#include <cstring>
#include <unordered_map>

#include "backend/program/spirv_words.h"
#include "backend/spirv/steps.h"

namespace cruller::spirv {
namespace {

using program::SpirvInstruction;
using enum spv::Op;
using Id = uint32_t;

// OpenCL C's name for the type, as symbols spell it.
std::string NameOfImage(SpirvInstruction in) {
  constexpr const char* kAccesses[] = {"_ro", "_wo", "_rw"};
  const auto dimension = spv::Dim(in[2]);
  return std::string("ocl_image") +
         (dimension == spv::Dim::Buffer  ? "1d_buffer"
          : dimension == spv::Dim::Dim3D ? "3d"
          : dimension == spv::Dim::Dim2D ? "2d"
                                         : "1d") +
         (in[4] == 1 ? "_array" : "") + (in[5] == 1 ? "_msaa" : "") + (in[3] == 1 ? "_depth" : "") +
         kAccesses[in[8] % std::size(kAccesses)];
}

}  // namespace

Signatures NameAndFindSignatures(std::string& module) {
  std::vector<uint32_t> words(module.size() / sizeof(uint32_t));
  module.copy(reinterpret_cast<char*>(words.data()), module.size());
  const std::vector<SpirvInstruction> instructions = program::SplitSpirv(words).value();

  Signatures signatures;
  std::unordered_multimap<Id, std::string> public_names;
  std::unordered_map<Id, std::string> opaque_types, final_names;
  std::unordered_map<Id, std::vector<std::string>> function_types;
  for (const SpirvInstruction in : instructions) {
    if (in.opcode() == OpEntryPoint) public_names.emplace(in[1], in.String(2));
    if (in.opcode() == OpDecorate && spv::Decoration(in[1]) == spv::Decoration::LinkageAttributes) {
      public_names.emplace(in[0], in.String(2));
    }
    if (in.opcode() == OpTypeImage) opaque_types[in[0]] = NameOfImage(in);
    if (in.opcode() == OpTypeSampler) opaque_types[in[0]] = "ocl_sampler";
    if (in.opcode() == OpTypeEvent) opaque_types[in[0]] = "ocl_event";
    for (size_t i = 1; in.opcode() == OpTypeFunction && i < in.operand_count(); ++i) {
      if (!opaque_types.contains(in[i])) continue;
      function_types[in[0]].resize(in.operand_count() - 1);
      function_types[in[0]][i - 1] = opaque_types[in[i]];
    }
    if (in.opcode() != OpFunction || !function_types.contains(in[3])) continue;
    const auto [first, last] = public_names.equal_range(in[1]);
    for (auto name = first; name != last; ++name) signatures[name->second] = function_types[in[3]];
    // A debugging name need not be unique, and some translators prefer it to the public one.
    final_names[in[1]] = first != last ? first->second : "function." + std::to_string(in[1]);
    signatures[final_names[in[1]]] = function_types[in[3]];
  }

  std::vector<uint32_t> named(words.begin(), words.begin() + program::kSpirvHeaderWords);
  for (const SpirvInstruction in : instructions) {
    if (in.opcode() == OpName && final_names.contains(in[0])) continue;
    named.insert(named.end(), in.words.begin(), in.words.end());
    if (in.opcode() != OpMemoryModel) continue;
    for (const auto& [function, name] : final_names) {
      const size_t name_words = name.size() / sizeof(uint32_t) + 1;
      named.insert(named.end(), {SpirvInstruction::Lead(OpName, 2 + name_words), function});
      named.resize(named.size() + name_words);
      std::memcpy(&*(named.end() - name_words), name.data(), name.size());
    }
  }
  module.assign(reinterpret_cast<const char*>(named.data()), named.size() * sizeof(uint32_t));
  return signatures;
}

}  // namespace cruller::spirv
