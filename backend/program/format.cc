#include "backend/program/format.h"

#include <zlib.h>

#include "backend/program/consistency.h"
#include "support/archive.h"
#include "support/status.h"
#include "support/text.h"

namespace cruller::program {

// These lists are the format. Changing one takes a new version and a way to read the old one.

static void Fields(auto& archive, Effects& effects) { archive(effects.reads, effects.writes); }

static void Fields(auto& archive, Argument& argument) {
  archive(argument.kind, argument.size_bytes, argument.alignment_bytes, argument.geometry,
          argument.access, argument.is_depth, argument.is_const, argument.is_restrict,
          argument.is_volatile, argument.name, argument.type_name);
  archive.Since(3, argument.effects);
}

static void Fields(auto& archive, Slot& slot) {
  archive(slot.kind, slot.index, slot.offset_bytes, slot.size_bytes);
}

static void Fields(auto& archive, ImageBinding& image) {
  archive(image.argument, image.access, image.raw_block_bytes);
}

static void Fields(auto& archive, SamplerBinding& sampler) {
  archive(sampler.is_literal, sampler.value);
}

static void Fields(auto& archive, ImageSamplerPair& pair) { archive(pair.image, pair.sampler); }

static void Fields(auto& archive, SourceLine& line) {
  archive(line.code_offset_bytes, line.file, line.line);
}

static void Fields(auto& archive, Variable& variable) {
  archive(variable.name, variable.offset_bytes, variable.size_bytes);
}

static void Fields(auto& archive, GeneralCode& general) {
  archive(general.code, general.simd_width, general.spill_bytes, general.lines);
}

static void Fields(auto& archive, Kernel& kernel) {
  archive(kernel.name, kernel.attributes, kernel.arguments, kernel.required_group_size,
          kernel.requires_uniform_groups, kernel.slots, kernel.argument_block_bytes, kernel.images,
          kernel.samplers, kernel.pairs, kernel.local_bytes, kernel.private_bytes,
          kernel.uses_barrier, kernel.code, kernel.simd_width, kernel.scratch_bytes,
          kernel.spill_bytes, kernel.register_count);
  archive.Since(2, kernel.required_sub_group_size, kernel.source_files, kernel.lines);
  archive.Since(3, kernel.variable_effects, kernel.indirect_effects, kernel.is_block,
                kernel.source_texts, kernel.is_checked, kernel.local_variables,
                kernel.bound_buffers, kernel.general);
}

static void Fields(auto& archive, PrintfArgument& argument) {
  archive(argument.is_float, argument.element_bytes, argument.element_count, argument.literal);
}

static void Fields(auto& archive, PrintfFormat& format) { archive(format.text, format.arguments); }

static void Fields(auto& archive, Program& program) {
  archive(program.target, program.kind, program.has_argument_info, program.portable_ir,
          program.kernels, program.data, program.data_pointers, program.variable_bytes,
          program.printf_formats);
  archive.Since(3, program.compiler_id, program.forced_simd_width, program.compute_capability,
                program.checked_variables);
}

namespace {

using Magic = std::array<char, 8>;
constexpr Magic kMagic = {'C', 'R', 'U', 'L', 'L', 'E', 'R', '\0'};
constexpr uint32_t kVersion = 3;

uint32_t Checksum(std::string_view bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

}  // namespace

std::string Serialize(const Program& program) {
  Writer body;
  body(program);
  const std::string body_bytes = std::move(body).Finish();
  Writer header;
  header(kMagic, kVersion, Checksum(body_bytes));
  return std::move(header).Finish() + body_bytes;
}

absl::StatusOr<Program> Deserialize(std::string_view bytes) {
  Reader reader(bytes);
  Magic magic = {};
  uint32_t version = 0;
  uint32_t checksum = 0;
  reader(magic, version, checksum);
  if (reader.overrun() || magic != kMagic) {
    return absl::InvalidArgumentError("this is not a Cruller program");
  }
  if (version < 1 || version > kVersion) {
    return absl::InvalidArgumentError(
        FormatText("the program has format version %d, and this release reads versions 1 to %d",
                   version, kVersion));
  }
  if (checksum != Checksum(reader.rest())) {
    return absl::InvalidArgumentError("the program is truncated or altered: its checksum is wrong");
  }
  Program program;
  reader.set_version(version);
  reader(program);
  if (!reader.Finish()) return absl::InvalidArgumentError("the program's length is wrong");
  RETURN_IF_ERROR(CheckConsistency(program));
  return program;
}

}  // namespace cruller::program
