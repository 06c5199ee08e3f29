/* Rewrites the tables of docs/flags.md, which is its argument, from the table of flags. */
#include "base/file.h"
#include "options/options.h"
#include "options/print.h"

#define MARKER "<!-- The rest is written by: build/asan/test/drivers/flags_page docs/flags.md -->\n"

int main(int argc, char **argv)
{
    Error err;
    CLEAR(buffer_clear) Buffer page = {0};
    const char *marker = NULL;
    if (argc == 2 && file_read(argv[1], (size_t)1024 * 1024, &page, &err) >= 0)
        marker = strstr(buffer_text(&page), MARKER);
    FILE *out = marker ? fopen(argv[1], "w") : NULL;
    if (!out) {
        fputs("usage: flags_page docs/flags.md, which must hold the line " MARKER, stderr);
        return 2;
    }
    fprintf(out, "%.*s" MARKER, (int)(marker - page.data), page.data);
    options_print_reference(out);
    return fclose(out) == 0 ? 0 : 1;
}
