#include "binary/encoded_pointer.h"

#include <dwarf.h>

namespace temper {

u64 read_encoded_value(Cursor& cursor, u8 encoding) {
  switch (encoding & 0x0f) {
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
      return cursor.read<u64>();
    case DW_EH_PE_uleb128:
      return cursor.uleb();
    case DW_EH_PE_sleb128:
      return cursor.sleb();
    case DW_EH_PE_udata2:
      return cursor.read<u16>();
    case DW_EH_PE_sdata2:
      return cursor.read<i16>();
    case DW_EH_PE_udata4:
      return cursor.read<u32>();
    case DW_EH_PE_sdata4:
      return cursor.read<i32>();
    default:
      cursor.throw_malformed("uses an unknown number format");
  }
}

u64 read_encoded_pointer(Cursor& cursor, u8 encoding, u64 origin) {
  const u64 place = origin + cursor.position();
  const u64 value = read_encoded_value(cursor, encoding);
  switch (encoding & 0x70) {
    case DW_EH_PE_absptr:
      return value;
    case DW_EH_PE_pcrel:
      return value == 0 ? 0 : place + value;
    default:
      cursor.throw_malformed("uses an unknown pointer encoding");
  }
}

}  // namespace temper
