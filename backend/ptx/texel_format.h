// Conversions between colours and texels of a format that is known only at run time.
#pragma once

#include <cstdint>

#include "backend/program/image_types.h"
#include "backend/ptx/builder.h"

namespace cruller::ptx {

// A colour is <4 x float> or <4 x i32> in RGBA order. Channels are the same in memory order, with 0
// for those that the format lacks. Bits are a texel's bytes at the low end of a <4 x i32>.
class TexelFormat {
 public:
  using BitsUser = llvm::function_ref<llvm::Value*(llvm::Value* bits, program::ChannelType)>;

  // The format of the image that is the kernel's argument number `argument`.
  TexelFormat(Builder& builder, uint32_t argument, bool is_known_rgba)
      : builder_(builder), argument_(argument), is_known_rgba_(is_known_rgba) {}

  llvm::Value* TexelBytes();
  llvm::Value* ColorFromChannels(llvm::Value* channels);
  llvm::Value* ColorFromBits(llvm::Value* bits, llvm::Type* color_type);
  // Packs the colour in a branch for each channel type, and returns what `use` makes of it there.
  llvm::Value* BitsFromColor(llvm::Value* color, bool is_signed, BitsUser use);

 private:
  llvm::Value* Order();
  llvm::Value* Type();

  Builder& builder_;
  uint32_t argument_;
  bool is_known_rgba_;
};

}  // namespace cruller::ptx
