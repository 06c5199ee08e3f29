#include "host/boot.h"

#include "base/file.h"

#define BOOT_ID_FILE "/proc/sys/kernel/random/boot_id"
#define BOOT_ID_SIZE_MAX 128

int boot_id_read(char **ret, Error *err)
{
    CLEANUP(free) char *id = NULL;
    if (file_read_text(BOOT_ID_FILE, BOOT_ID_SIZE_MAX, &id, err) < 0)
        return err->code;
    if (is_empty(id))
        return error_set(err, -ENODATA, BOOT_ID_FILE " is empty");
    *ret = TAKE(id);
    return 0;
}
