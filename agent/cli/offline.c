#include "cli/offline.h"

#include <unistd.h>

#include "options/options.h"
#include "options/print.h"

int offline_refuse(const Error *err)
{
    fprintf(stderr, "rota: %s\n", err->text);
    return EXIT_USAGE;
}

Settings *offline_settings(int argc, char **argv, int *ret_status)
{
    Error err;
    Settings *settings = NULL;
    int r = settings_parse(argc, argv, environ, &settings, &err);
    *ret_status = r < 0 ? offline_refuse(&err) : 0;
    if (r == OPTIONS_HELP)
        options_print_help(stdout);
    if (r == OPTIONS_VERSION)
        puts("rota " ROTA_VERSION);
    for (size_t i = 0; settings && i < settings->warnings.count; i++)
        fprintf(stderr, "rota: warning: %s\n", settings->warnings.items[i]);
    return settings;
}
