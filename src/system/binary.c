#include "system/binary.h"

#if RUNNEL_HAVE_DW

#include "base/bits.h"
#include "base/file.h"
#include "base/library.h"
#include "base/path.h"
#include "ctf/packet/schemes.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* clang-format off */
#define DW_FUNCTIONS(X) \
    X(dwarf_attr) X(dwarf_child) X(dwarf_diename) X(dwarf_filesrc) X(dwarf_formudata) \
    X(dwarf_getsrc_die) X(dwarf_getsrcfiles) X(dwarf_haspc) X(dwarf_lineaddr) X(dwarf_lineno) \
    X(dwarf_linesrc) X(dwarf_lowpc) X(dwarf_siblingof) X(dwarf_tag) X(dwfl_begin) X(dwfl_end) \
    X(dwfl_module_addrdie) X(dwfl_module_addrinfo) X(dwfl_module_build_id) X(dwfl_module_getelf) \
    X(dwfl_module_getsym_info) X(dwfl_module_getsymtab) X(dwfl_module_info) X(dwfl_module_nextcu) \
    X(dwfl_report_elf) X(dwfl_report_end) X(elf_getphdrnum) X(gelf_getehdr) X(gelf_getphdr)
/* clang-format on */
DEFINE_LIBRARY(dw, LIBRARY_DW, "debugging information", DW_FUNCTIONS);

enum { MOST_DEBUG_FILE_BYTES = 1 << 30, PAGE_BYTES = 4096 };

struct binary {
    const struct binary_request *request;
    Dwfl *session;
    Dwfl_Module *module;
    Elf *elf;
    size_t segment_count;
    bool has_searched, is_for_arm;
};

bool binary_check_support(runnel_error *err)
{
    return !failed(err) && library_load(&dw_library, err);
}

/* Paths come from the trace, so they may name a device or a FIFO, which must not even be opened. */
static int open_regular(const char *path)
{
    struct stat status;
    bool is_regular = stat(path, &status) == 0 && S_ISREG(status.st_mode);
    return is_regular ? file_open(path) : -1;
}

static int open_by_build_id(const struct binary *binary, struct buffer *path)
{
    const unsigned char *id;
    GElf_Addr address;
    int size = dw.dwfl_module_build_id(binary->module, &id, &address);
    buffer_printf(path, "%s/.build-id/", binary->request->debug_folder);
    for (int i = 0; i < size; i++)
        buffer_printf(path, "%02x%s", id[i], i ? "" : "/");
    buffer_add_text(path, ".debug");
    return size > 0 ? open_regular(buffer_text(path)) : -1;
}

static bool has_checksum(const char *path, uint32_t checksum)
{
    struct buffer bytes = { 0 };
    runnel_error err = { 0 };
    uint8_t digest[sizeof checksum];
    bool matches = file_read(path, MOST_DEBUG_FILE_BYTES, &bytes, &err) &&
                   digest_crc32((const uint8_t *)bytes.data, bytes.size, digest, &err) &&
                   load_u32(digest, true) == checksum;
    buffer_free(&bytes);
    return matches;
}

/* Beside the file, in its .debug folder, then at the same place under the debug folder, as GDB looks. */
static int open_by_link(const struct binary *binary, const char *link, uint32_t checksum, struct buffer *path)
{
    const char *file = binary->request->path;
    int folder_size = (int)(path_base_name(file) - file);
    for (int way = 0; link && way < 3; way++) {
        path->size = 0;
        buffer_printf(path, "%s%s%.*s%s%s", way == 2 ? binary->request->debug_folder : "",
                      way == 2 ? "/" : "", folder_size, file, way == 1 ? ".debug/" : "", link);
        int descriptor = open_regular(buffer_text(path));
        if (descriptor >= 0 && has_checksum(buffer_text(path), checksum))
            return descriptor;
        if (descriptor >= 0)
            close(descriptor);
    }
    return -1;
}

/* In place of libdw's own search, which may ask a server on the network. */
static int find_debug_file(Dwfl_Module *module, void **context, const char *name, Dwarf_Addr base,
                           const char *file, const char *link, GElf_Word checksum, char **found)
{
    struct binary *binary = *context;
    struct buffer path = { 0 };
    (void)module, (void)name, (void)base, (void)file;
    if (binary->has_searched)
        return -1;
    binary->has_searched = true;
    int descriptor = open_by_build_id(binary, &path);
    if (descriptor < 0)
        descriptor = open_by_link(binary, link, checksum, &path);
    *found = descriptor >= 0 ? strdup(buffer_text(&path)) : NULL;
    buffer_free(&path);
    return descriptor;
}

static bool is_same_build(const struct binary *binary)
{
    const struct binary_request *request = binary->request;
    const unsigned char *id;
    GElf_Addr address;
    int size = dw.dwfl_module_build_id(binary->module, &id, &address);
    return !request->build_id || (size > 0 && (size_t)size == request->build_id_size &&
                                  memcmp(id, request->build_id, request->build_id_size) == 0);
}

static bool read_header(struct binary *binary)
{
    GElf_Addr bias;
    GElf_Ehdr header;
    binary->elf = dw.dwfl_module_getelf(binary->module, &bias);
    if (!binary->elf || !dw.gelf_getehdr(binary->elf, &header))
        return false;
    binary->is_for_arm = header.e_machine == EM_ARM;
    return dw.elf_getphdrnum(binary->elf, &binary->segment_count) == 0;
}

struct binary *binary_open(const struct binary_request *request, enum binary_fault *fault)
{
    static const Dwfl_Callbacks callbacks = { .find_debuginfo = find_debug_file };
    runnel_error ignored = { 0 };
    struct binary *binary = binary_check_support(&ignored) ? calloc(1, sizeof *binary) : NULL;
    *fault = BINARY_UNREADABLE;
    if (!binary)
        return NULL;
    binary->request = request;
    binary->session = dw.dwfl_begin(&callbacks);
    int descriptor = binary->session ? open_regular(request->path) : -1;
    if (descriptor >= 0)
        binary->module =
            dw.dwfl_report_elf(binary->session, request->path, request->path, descriptor, 0, true);
    if (descriptor >= 0 && !binary->module)
        close(descriptor);
    if (binary->module && dw.dwfl_report_end(binary->session, NULL, NULL) == 0 && read_header(binary))
        *fault = is_same_build(binary) ? BINARY_SOUND : BINARY_OTHER_BUILD;
    if (*fault) {
        binary_close(binary);
        return NULL;
    }
    void **context;
    dw.dwfl_module_info(binary->module, &context, NULL, NULL, NULL, NULL, NULL, NULL);
    *context = binary;
    return binary;
}

static bool get_loaded_segment(const struct binary *binary, size_t index, GElf_Phdr *segment)
{
    return dw.gelf_getphdr(binary->elf, (int)index, segment) && segment->p_type == PT_LOAD;
}

bool binary_address_of_offset(struct binary *binary, uint64_t offset, uint64_t *address)
{
    GElf_Phdr segment;
    for (size_t i = 0; i < binary->segment_count; i++)
        if (get_loaded_segment(binary, i, &segment) && offset - segment.p_offset < segment.p_filesz) {
            *address = offset - segment.p_offset + segment.p_vaddr;
            return true;
        }
    return false;
}

bool binary_code_segment(struct binary *binary, uint64_t *offset, uint64_t *size)
{
    GElf_Phdr segment, code = { 0 };
    size_t count = 0;
    for (size_t i = 0; i < binary->segment_count; i++)
        if (get_loaded_segment(binary, i, &segment) && segment.p_flags & PF_X) {
            code = segment;
            count++;
        }
    *offset = code.p_offset - code.p_offset % PAGE_BYTES;
    *size = code.p_filesz + code.p_offset % PAGE_BYTES;
    return count == 1;
}

uint64_t binary_code_address(const struct binary *binary, uint64_t address)
{
    return binary->is_for_arm ? address & ~UINT64_C(1) : address;
}

bool binary_list_functions(struct binary *binary, struct function_table *table, runnel_error *err)
{
    for (int i = 1, count = dw.dwfl_module_getsymtab(binary->module); i < count && !failed(err); i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        GElf_Word section;
        const char *name =
            dw.dwfl_module_getsym_info(binary->module, i, &symbol, &address, &section, NULL, NULL);
        if (name && *name && section != SHN_UNDEF &&
            (GELF_ST_TYPE(symbol.st_info) == STT_FUNC || GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC))
            function_table_add(
                table,
                &(struct function_entry){ binary_code_address(binary, address), symbol.st_size, name,
                                          .is_global = GELF_ST_BIND(symbol.st_info) != STB_LOCAL },
                err);
    }
    return !failed(err);
}

static char *(*demangle)(const char *name, char *buffer, size_t *size, int *status);

/* Without the C++ library, names stay as they are. */
static void load_demangler(void)
{
    static struct library cxx_library = { LIBRARY_CXX, "a name of C++", "__cxa_demangle\0", (void *)&demangle,
                                          false };
    runnel_error ignored = { 0 };
    library_load(&cxx_library, &ignored);
}

const char *binary_demangle(struct arena *arena, const char *name, runnel_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const char *mangled = arena_copy(arena, name, strcspn(name, "@"), err);
    if (!mangled || strncmp(mangled, "_Z", 2) != 0 || pthread_once(&once, load_demangler) != 0 || !demangle)
        return mangled;
    int status;
    char *plain = demangle(mangled, NULL, NULL, &status);
    const char *kept = plain ? arena_strdup(arena, plain, err) : mangled;
    free(plain);
    return kept;
}

static bool find_child(Dwarf_Die *parent, int tag, Dwarf_Addr address, Dwarf_Die *child)
{
    for (int status = dw.dwarf_child(parent, child); status == 0; status = dw.dwarf_siblingof(child, child))
        if (dw.dwarf_tag(child) == tag && dw.dwarf_haspc(child, address) == 1)
            return true;
    return false;
}

/* The outermost, looking through the blocks around it. */
static bool find_inlined(Dwarf_Die *function, Dwarf_Addr address, Dwarf_Die *inlined)
{
    for (Dwarf_Die block = *function; !find_child(&block, DW_TAG_inlined_subroutine, address, inlined);) {
        if (!find_child(&block, DW_TAG_lexical_block, address, inlined))
            return false;
        block = *inlined;
    }
    return true;
}

/* A tracepoint is an inline function, so the line that matters is the one that calls it. */
static bool find_call(Dwarf_Die *unit, Dwarf_Die *function, Dwarf_Addr address, struct binary_place *place)
{
    Dwarf_Die inlined;
    Dwarf_Attribute attribute;
    Dwarf_Word file, line;
    Dwarf_Files *files;
    if (!find_inlined(function, address, &inlined) ||
        dw.dwarf_formudata(dw.dwarf_attr(&inlined, DW_AT_call_file, &attribute), &file) != 0 ||
        dw.dwarf_formudata(dw.dwarf_attr(&inlined, DW_AT_call_line, &attribute), &line) != 0 ||
        dw.dwarf_getsrcfiles(unit, &files, NULL) != 0)
        return false;
    place->source_path = dw.dwarf_filesrc(files, (size_t)file, NULL, NULL);
    place->line = line;
    return place->source_path != NULL;
}

/* An address inside a line is a return address, which may belong to the next line; babeltrace2 too names
 * none. */
static void find_line(Dwarf_Die *unit, Dwarf_Addr address, struct binary_place *place)
{
    Dwarf_Line *line = dw.dwarf_getsrc_die(unit, address);
    Dwarf_Addr start;
    int number;
    if (!line || dw.dwarf_lineaddr(line, &start) != 0 || start != address ||
        dw.dwarf_lineno(line, &number) != 0)
        return;
    place->source_path = dw.dwarf_linesrc(line, NULL, NULL);
    place->line = (uint64_t)number;
}

/* Some compilers write no table of address ranges. */
static Dwarf_Die *find_unit(Dwfl_Module *module, uint64_t address, Dwarf_Addr *bias)
{
    Dwarf_Die *unit = dw.dwfl_module_addrdie(module, address, bias);
    if (unit && dw.dwarf_haspc(unit, address - *bias) == 1)
        return unit;
    for (unit = NULL; (unit = dw.dwfl_module_nextcu(module, unit, bias)) != NULL;)
        if (dw.dwarf_haspc(unit, address - *bias) == 1)
            break;
    return unit;
}

struct binary_place binary_find(struct binary *binary, uint64_t address)
{
    struct binary_place place = { 0 };
    Dwarf_Addr bias = 0, start;
    Dwarf_Die function, *unit = find_unit(binary->module, address, &bias);
    bool has_function = unit && find_child(unit, DW_TAG_subprogram, address - bias, &function);
    if (has_function && dw.dwarf_lowpc(&function, &start) == 0) {
        place.function = dw.dwarf_diename(&function);
        place.function_offset = address - bias - start;
    }
    if (unit && !(has_function && find_call(unit, &function, address - bias, &place)))
        find_line(unit, address - bias, &place);
    if (!place.function) {
        GElf_Sym symbol;
        GElf_Off offset = 0;
        place.function = dw.dwfl_module_addrinfo(binary->module, address, &offset, &symbol, NULL, NULL, NULL);
        place.function_offset = offset;
    }
    return place;
}

void binary_close(struct binary *binary)
{
    if (binary && binary->session)
        dw.dwfl_end(binary->session);
    free(binary);
}

#else

bool binary_check_support(runnel_error *err)
{
    return fail(err, RUNNEL_UNSUPPORTED,
                "debugging information needs libdw, which this build of runnel lacks");
}

struct binary *binary_open(const struct binary_request *request, enum binary_fault *fault)
{
    (void)request;
    *fault = BINARY_UNREADABLE;
    return NULL;
}

bool binary_address_of_offset(struct binary *binary, uint64_t offset, uint64_t *address)
{
    (void)binary;
    *address = offset;
    return false;
}

bool binary_code_segment(struct binary *binary, uint64_t *offset, uint64_t *size)
{
    (void)binary;
    *offset = *size = 0;
    return false;
}

uint64_t binary_code_address(const struct binary *binary, uint64_t address)
{
    (void)binary;
    return address;
}

bool binary_list_functions(struct binary *binary, struct function_table *table, runnel_error *err)
{
    (void)binary, (void)table;
    return !failed(err);
}

const char *binary_demangle(struct arena *arena, const char *name, runnel_error *err)
{
    return arena_strdup(arena, name, err);
}

struct binary_place binary_find(struct binary *binary, uint64_t address)
{
    (void)binary, (void)address;
    return (struct binary_place){ 0 };
}

void binary_close(struct binary *binary)
{
    (void)binary;
}

#endif
