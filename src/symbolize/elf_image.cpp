#include "symbolize/elf_image.h"

#include <absl/strings/escaping.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file_descriptor.h"

namespace temper::symbolize {

bool is_regular_file(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
}

Bytes ElfImage::Section::contents() const {
  const Elf_Data* data = elf_getdata(handle, nullptr);
  if (data == nullptr || data->d_buf == nullptr) return {};
  return {static_cast<const u8*>(data->d_buf), data->d_size};
}

std::unique_ptr<ElfImage> ElfImage::open(const std::string& path) {
  if (!is_regular_file(path)) return nullptr;
  const FileDescriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  return file.is_open() ? read(path, file.get()) : nullptr;
}

std::unique_ptr<ElfImage> ElfImage::own_vdso() {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel passes the address as a number
  const auto* header = reinterpret_cast<const Elf64_Ehdr*>(getauxval(AT_SYSINFO_EHDR));
  const FileDescriptor copy(memfd_create("vdso", MFD_CLOEXEC));
  if (header == nullptr || !copy.is_open()) return nullptr;
  const ssize_t size = header->e_shoff + header->e_shnum * header->e_shentsize;
  return write(copy.get(), header, size) == size ? read("[vdso]", copy.get()) : nullptr;
}

std::unique_ptr<ElfImage> ElfImage::read(std::string path, int descriptor) {
  [[maybe_unused]] static const unsigned version = elf_version(EV_CURRENT);
  auto image = std::make_unique<ElfImage>();
  image->path_ = std::move(path);
  image->elf_.reset(elf_begin(descriptor, ELF_C_READ_MMAP, nullptr));
  if (gelf_getehdr(image->handle(), &image->header_) == nullptr) return nullptr;
  if (elf_cntl(image->handle(), ELF_C_FDREAD) != 0) return nullptr;
  image->read_headers();
  return image;
}

void ElfImage::read_headers() {
  size_t section_count = 0;
  size_t names = 0;
  if (elf_getshdrnum(handle(), &section_count) != 0 || elf_getshdrstrndx(handle(), &names) != 0) {
    section_count = 0;
  }
  for (size_t i = 0; i < section_count; ++i) {
    Section section{.handle = elf_getscn(handle(), i)};
    if (gelf_getshdr(section.handle, &section.header) == nullptr) break;
    if (const char* name = elf_strptr(handle(), names, section.header.sh_name)) section.name = name;
    sections_.push_back(section);
  }
  GElf_Phdr segment;
  for (int i = 0; gelf_getphdr(handle(), i, &segment) != nullptr; ++i) {
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0) code_segments_.push_back(segment);
  }
  const void* id = nullptr;
  const ssize_t id_size = dwelf_elf_gnu_build_id(handle(), &id);
  if (id_size > 0) build_id_ = absl::BytesToHexString({static_cast<const char*>(id), size_t(id_size)});
}

Bytes ElfImage::bytes() const {
  size_t size = 0;
  const char* start = elf_rawfile(handle(), &size);
  return as_bytes({start, size});
}

const ElfImage::Section* ElfImage::section(std::string_view name) const {
  for (const Section& section : sections_) {
    if (section.name == name && section.header.sh_type != SHT_NOBITS) return &section;
  }
  return nullptr;
}

bool ElfImage::has_debug_info() const {
  return section(".debug_info") != nullptr || section(".zdebug_info") != nullptr;
}

void ElfImage::hide_from_libdw(std::string_view name) {
  const Section* hidden = section(name);
  if (hidden == nullptr) return;
  // libelf keeps its own copy of the headers, and libdw passes over sections with no name that it knows.
  GElf_Shdr header = hidden->header;
  header.sh_name = 0;
  gelf_update_shdr(hidden->handle, &header);
}

std::optional<u64> ElfImage::address_at(u64 file_offset) const {
  for (const GElf_Phdr& segment : code_segments_) {
    const u64 distance = file_offset - segment.p_offset;
    if (distance < segment.p_filesz) return segment.p_vaddr + distance;
  }
  return std::nullopt;
}

}  // namespace temper::symbolize
