/* A window as people write one. */
#pragma once

#include "calendar/window.h"

/* Days, times or both, in either order: "mon-fri 22:00-04:00", "weekends", "2-5am on the first sunday of the
 * month". Or a span from one day to another: "fri 22:00-sun 06:00". Text with several meanings is refused,
 * and the message spells each of them. */
[[nodiscard]] int window_parse(const char *text, Window *ret, Error *err);
