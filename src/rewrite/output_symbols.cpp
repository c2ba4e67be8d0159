#include "rewrite/output_symbols.h"

namespace temper {
namespace {

void place(Elf64_Sym& symbol, const MovedFunction::Extent& extent) {
  symbol.st_value = extent.address;
  symbol.st_size = extent.size;
  symbol.st_shndx = extent.section;
}

class SymbolWriter {
 public:
  SymbolWriter(const Program& program, std::span<const MovedFunction> moved, OutputElf& output)
      : program_(program), moved_(moved), output_(output), by_id_(program.functions().size()) {
    for (const MovedFunction& function : moved) by_id_[function.id] = &function;
  }

  void write_dynamic_symbols() const {
    for (const Elf64_Sym& symbol : program_.elf().symbols(SHT_DYNSYM).entries) {
      store(output_.at_input_offset(program_.elf().offset_of(&symbol)), updated(symbol, true));
    }
  }

  void write_full_table(const Section& table) const {
    const SymbolTable symbols = program_.elf().symbols(SHT_SYMTAB);
    const size_t local_count = std::min<size_t>(table.sh_info, symbols.entries.size());
    ByteBuffer strings;
    ByteBuffer entries;
    strings.reserve(2 * symbols.strings.size());
    strings.append(symbols.strings);
    entries.reserve(symbols.entries.size_bytes() + (2 * moved_.size() + 1) * sizeof(Elf64_Sym));
    for (const Elf64_Sym& symbol : symbols.entries.first(local_count)) entries.write(updated(symbol, false));
    // Keeps the added symbols from seeming to belong to the last source file.
    entries.write(Elf64_Sym{.st_info = ELF64_ST_INFO(STB_LOCAL, STT_FILE), .st_shndx = SHN_ABS});
    for (const MovedFunction& function : moved_) add_local_symbols(function, entries, strings);
    const u32 first_global = entries.size() / sizeof(Elf64_Sym);
    for (const Elf64_Sym& symbol : symbols.entries.subspan(local_count)) {
      entries.write(updated(symbol, false));
    }
    output_.replace(table, std::move(entries), first_global);
    output_.replace(program_.elf().sections()[table.sh_link], std::move(strings), 0);
  }

 private:
  Elf64_Sym updated(Elf64_Sym symbol, bool is_dynamic) const {
    const FunctionId id =
        is_function_symbol(symbol) ? program_.functions().starting_at(symbol.st_value) : no_id;
    const MovedFunction* function = id == no_id ? nullptr : by_id_[id];
    output_.renumber(symbol);
    if (function == nullptr || (is_dynamic && !function->address_changes)) return symbol;
    const MovedFunction::Extent& hot = function->fragments[0];
    const u32 skipped = is_dynamic ? 0 : function->direct_entry;
    place(symbol, {hot.address + skipped, hot.size - skipped, hot.section});
    return symbol;
  }

  void add_local_symbols(const MovedFunction& moved, ByteBuffer& entries, ByteBuffer& strings) const {
    const Function& function = program_.functions()[moved.id];
    if (function.symbol == no_id) return;
    Elf64_Sym symbol = program_.symbols().entries[function.symbol];
    output_.renumber(symbol);
    const auto add = [&](std::string_view suffix) {
      symbol.st_name = strings.size();
      symbol.st_info = ELF64_ST_INFO(STB_LOCAL, STT_FUNC);
      symbol.st_other = STV_DEFAULT;
      entries.write(symbol);
      strings.append(as_bytes(program_.symbol_name(moved.id)));
      strings.c_string(suffix);
    };
    add(".original");
    place(symbol, moved.fragments[1]);
    if (symbol.st_size != 0) add(".cold.0");
  }

  const Program& program_;
  std::span<const MovedFunction> moved_;
  OutputElf& output_;
  std::vector<const MovedFunction*> by_id_;
};

}  // namespace

void write_symbols(const Program& program, std::span<const MovedFunction> moved, OutputElf& output) {
  const SymbolWriter writer(program, moved, output);
  const Section* dynamic = program.elf().find_section(u32{SHT_DYNSYM});
  if (dynamic != nullptr && dynamic->is_loaded()) writer.write_dynamic_symbols();
  const Section* full = program.elf().find_section(u32{SHT_SYMTAB});
  if (full != nullptr && full->sh_size >= sizeof(Elf64_Sym)) writer.write_full_table(*full);
}

}  // namespace temper
