#include "rewrite/refusals.h"

#include <algorithm>

#include "base/error.h"

namespace temper {
namespace {

bool defines(const Program& program, std::string_view name) {
  const SymbolTable& symbols = program.symbols();
  return std::ranges::any_of(symbols.entries, [&](const Elf64_Sym& symbol) {
    const std::string_view text = as_text(symbols.strings).substr(symbol.st_name, name.size() + 1);
    return symbol.st_shndx != SHN_UNDEF && text.starts_with(name) && text.ends_with('\0');
  });
}

bool has_appended_data(const ElfFile& elf) {
  u64 end = elf.header().e_shoff + elf.sections().size() * sizeof(Elf64_Shdr);
  for (const Elf64_Phdr& segment : elf.segments()) end = std::max(end, segment.p_offset + segment.p_filesz);
  for (const Section& section : elf.sections()) {
    if (section.sh_type != SHT_NOBITS) end = std::max(end, section.sh_offset + section.sh_size);
  }
  const Bytes rest = elf.file().bytes().subspan(std::min<u64>(end, elf.file().bytes().size()));
  return std::ranges::any_of(rest, [](u8 byte) { return byte != 0; });
}

}  // namespace

void refuse_unsafe_file(const Program& program) {
  const ElfFile& elf = program.elf();
  const auto refuse_if = [&](bool applies, std::string_view cause, std::string_view remedy) {
    if (applies) throw Error(elf.path(), cause, remedy);
  };
  refuse_if(elf.find_section(".temper.text") != nullptr, "Temper has rewritten it already",
            "name the original");
  refuse_if(elf.find_section(".note.bolt_info") != nullptr, "BOLT has rewritten it", "name the original");
  refuse_if(elf.find_section(".gopclntab") != nullptr || elf.find_section(".go.buildinfo") != nullptr ||
                elf.find_section(".note.go.buildid") != nullptr,
            "it is a Go program, whose runtime lists every code address",
            "use Go's own profile-guided builds");
  refuse_if(defines(program, "caml_frametable"),
            "it is an OCaml program, whose collector lists every return address", "use it as it is");
  refuse_if(has_appended_data(elf), "data is appended to it, which rewriting would move",
            "rewrite it before the data is appended");
  refuse_if(program.eh_frame().fdes.empty(), "it has no unwind tables, so no function can be moved",
            "build it with -fasynchronous-unwind-tables");
}

}  // namespace temper
