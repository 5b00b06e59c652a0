// Gives each filtered read of an image the coordinates that Gen's sampler needs.
#include <cmath>

#include "backend/gen/prepare/ir_rewriter.h"
#include "backend/gen/prepare/passes.h"
#include "backend/lowering/operations.h"

namespace cruller::gen {
namespace {

using llvm::Value;
using lowering::Operation;

// Unless the sampler has nothing to do, the coordinates become floats. The hardware rounds and
// clamps an array's layer itself.
Value* PrepareSample(Rewriter& b, llvm::CallInst& call, const program::Kernel& kernel) {
  using program::Addressing;
  using program::Sampler;
  const program::ImageSamplerPair pair = kernel.pairs[lowering::ConstantArgument(call, 0)];
  const program::SamplerBinding sampler = kernel.samplers[pair.sampler];
  Value* coordinates = call.getArgOperand(1);
  const bool is_float = coordinates->getType()->isFPOrFPVectorTy();
  if (!is_float && sampler.is_literal &&
      Sampler::FromBits(sampler.value).addressing == Addressing::kNone) {
    return lowering::CreateOperation(b, Operation::kImageLoad, call.getType(),
                                     {b.getInt32(pair.image), coordinates});
  }
  // With the nearest filter, silicon snaps a coordinate just below zero to the first texel, where
  // CLK_ADDRESS_CLAMP asks for the border.
  Value* bits = sampler.is_literal
                    ? static_cast<Value*>(b.getInt32(sampler.value))
                    : lowering::CreateSlotRead(b, b.getInt32Ty(), program::SlotKind::kSamplerBits,
                                               sampler.value);
  Value* snaps = b.CreateICmpEQ(b.CreateAnd(bits, Sampler::kAddressingMask | Sampler::kLinearBit),
                                b.getInt32(static_cast<uint32_t>(Addressing::kClamp)));
  const program::Geometry geometry = kernel.arguments[kernel.images[pair.image].argument].geometry;
  const int count = program::CoordinateCount(geometry);
  Value* prepared = llvm::Constant::getNullValue(llvm::FixedVectorType::get(b.getFloatTy(), 3));
  for (int axis = 0; axis < count; ++axis) {
    Value* x = b.CreateExtractElement(coordinates, axis);
    if (!is_float) {
      x = b.CreateSIToFP(x, b.getFloatTy());
    } else if (axis < count - program::IsArray(geometry)) {
      Value* limit = b.CreateSelect(snaps, Real(x, 0), Real(x, -INFINITY));
      x = b.CreateSelect(b.CreateFCmpOLT(x, limit), Real(x, -1), x);
    }
    prepared = b.CreateInsertElement(prepared, x, axis);
  }
  return lowering::CreateOperation(b, Operation::kImageSample, call.getType(),
                                   {call.getArgOperand(0), prepared});
}

}  // namespace

void PrepareSamples(llvm::Function& function, const program::Kernel& kernel) {
  Rewriter builder(function);
  llvm::DenseSet<const Value*> prepared;
  builder.RewriteAll([&](llvm::Instruction& instruction) -> Value* {
    if (lowering::OperationOf(instruction) != Operation::kImageSample ||
        prepared.contains(&instruction)) {
      return nullptr;
    }
    Value* sample = PrepareSample(builder, llvm::cast<llvm::CallInst>(instruction), kernel);
    prepared.insert(sample);
    return sample;
  });
}

}  // namespace cruller::gen
