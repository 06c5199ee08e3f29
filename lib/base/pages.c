#include "base/pages.h"

#include <link.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/memory.h"

static int release_object(struct dl_phdr_info *object, [[maybe_unused]] size_t size,
                          [[maybe_unused]] void *userdata)
{
    uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);
    FOR_EACH (segment, object->dlpi_phdr, object->dlpi_phnum) {
        /* Whole pages only: a partial one may be shared with data that has been written. */
        uintptr_t start = (object->dlpi_addr + segment->p_vaddr + page - 1) / page * page;
        uintptr_t end = (object->dlpi_addr + segment->p_vaddr + segment->p_filesz) / page * page;
        if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W) && start < end)
            madvise((void *)start, end - start, MADV_DONTNEED); // NOLINT(performance-no-int-to-ptr)
    }
    return 0;
}

void pages_release_read_only(void)
{
    dl_iterate_phdr(release_object, NULL);
}
