#include "calendar/spelling.h"

#include "calendar/times.h"

#define FRIDAY_AND_SATURDAY 0x60U
/* Two starts by two ends, for each of two ways to read the days. */
#define MEANINGS_MAX 8

/* The parts of a window, as they were typed. */
typedef struct Parts {
    DayList days, end_days;
    bool has_times;
    Word from, to;
    bool end_days_may_be_more_days; /* As in "fri 22:00-06:00 sun". */
} Parts;

typedef struct Meanings {
    Window windows[MEANINGS_MAX];
    size_t count;
} Meanings;

static int refuse_word(const Word *word, Error *err)
{
    if (word->kind == WORD_UNKNOWN)
        return error_set(err, -EINVAL,
                         "\"%.*s\" is not a day or a time: a window is like \"mon-fri 22:00-04:00\"",
                         word->length, word->text);
    return error_set(err, -EINVAL,
                     "\"%.*s\" is out of place: a window has one list of days and one range of times",
                     word->length, word->text);
}

/* Reads from the first time on: "2am-5am", "2am-5am sun", "22:00-sun 06:00" or "10pm fri-6am sun". */
static int read_times(Words *words, const char *text, Parts *parts, Error *err)
{
    bool days_first = parts->days.days;
    parts->has_times = true;
    parts->from = words->word;
    words_next(words);
    if (!days_first && day_list_read(words, false, &parts->days, err) < 0)
        return err->code;
    bool ranged = words_take(words, WORD_TO);
    if (ranged && day_list_read(words, false, &parts->end_days, err) < 0)
        return err->code;
    parts->to = words->word;
    if (words->word.kind == WORD_UNKNOWN)
        return refuse_word(&words->word, err);
    if (!ranged || (!words_take(words, WORD_TIME) && !parts->end_days.days))
        return error_set(err, -EINVAL, "\"%s\" needs a start and an end, as in \"02:00-05:00\"", text);
    if (parts->to.kind != WORD_TIME)
        parts->to = words_start("midnight").word;
    if (parts->end_days.days)
        return 0;
    parts->end_days_may_be_more_days = days_first;
    return day_list_read(words, false, parts->days.days ? &parts->end_days : &parts->days, err);
}

static bool has_one_bit(unsigned bits)
{
    return bits && !(bits & (bits - 1));
}

/* Words that say how often a window comes must agree with its weeks. */
static int check_frequency(const Words *words, const char *text, const char *simple, unsigned weeks,
                           Error *err)
{
    bool counts_on = has_one_bit(weeks) && weeks != 1 && weeks != 1U << LAST_WEEK;
    if (words->monthly && !weeks)
        return error_set(err, -EINVAL, "\"%s\" does not say in which week, as \"1st sun\" does", text);
    if (words->every && !words->monthly && counts_on)
        return error_set(
            err, -EINVAL,
            "\"%s\" may count weeks, as in every other week, which a window cannot do: for a day "
            "of each month, leave out \"every\"",
            text);
    if (words->monthly && !strchr(text, ',') && (strstr(simple, "second last") || strstr(simple, "2nd last")))
        return error_set(err, -EINVAL,
                         "\"%s\" may mean the one before the last, which a window cannot: for the second and "
                         "the last, write \"2nd,last\"",
                         text);
    return 0;
}

static int read_parts(const char *text, const char *simple, Parts *parts, Error *err)
{
    Words words = words_start(simple);
    if (words.word.kind == WORD_END)
        return error_set(err, -EINVAL, "a window needs days or times");
    bool all_day = words_take(&words, WORD_ALL_DAY);
    if (day_list_read(&words, false, &parts->days, err) < 0)
        return err->code;
    all_day |= words_take(&words, WORD_ALL_DAY);
    /* The first dash of "sunday - 2am-5am" only sets the days apart. */
    if (parts->days.days && words_peek(&words) == WORD_TIME)
        words_take(&words, WORD_TO);
    if (!all_day && words.word.kind == WORD_TIME && read_times(&words, text, parts, err) < 0)
        return err->code;
    if (words.word.kind != WORD_END)
        return refuse_word(&words.word, err);
    if (parts->end_days.days && !parts->days.days)
        return error_set(err, -EINVAL, "\"%s\" needs the day on which it starts", text);
    if (parts->end_days.days && (parts->end_days.weeks || !has_one_bit(parts->end_days.days)))
        return error_set(err, -EINVAL,
                         "\"%s\" must end on one day of the week, as \"fri 22:00-sun 06:00\" does", text);
    return check_frequency(&words, text, simple, parts->days.weeks, err);
}

static void add_meaning(Meanings *meanings, Window window)
{
    FOR_EACH (each, meanings->windows, meanings->count)
        if (each->days == window.days && each->start == window.start && each->end == window.end)
            return;
    ASSERT(meanings->count < MEANINGS_MAX);
    if (window.start < window.end)
        meanings->windows[meanings->count++] = window;
}

/* The times as a range within one day or night, on each of `days`. */
static void add_ranges(Meanings *meanings, const Parts *parts, Weekdays days)
{
    TimeChoices starts = time_choices(&parts->from, &parts->to),
                ends = time_choices(&parts->to, &parts->from);
    time_choices_narrow(&parts->from, &parts->to, &starts, &ends);
    /* "9-5" is neither of the ranges that last 20 hours. */
    Usec longest = starts.count == 2 && ends.count == 2 ? 12 * HOURS : DAYS;
    if (parts->from.form == TIME_MIDNIGHT)
        starts = (TimeChoices){{0, DAYS}, days == EVERY_DAY && !parts->days.weeks ? 1 : 2};
    FOR_EACH (start, starts.times, starts.count) {
        FOR_EACH (end, ends.times, ends.count) {
            Window window = {days, parts->days.weeks, *start, *end < *start ? *end + DAYS : *end};
            if (window.end - window.start <= longest)
                add_meaning(meanings, window);
        }
    }
}

/* The times as one span, from the day that was named first to the end day. */
static void add_spans(Meanings *meanings, const Parts *parts)
{
    static const TimeChoices MIDNIGHTS = {{0, DAYS}, 2};
    TimeChoices starts =
        parts->from.form == TIME_MIDNIGHT ? MIDNIGHTS : time_choices(&parts->from, &parts->to);
    TimeChoices ends =
        time_is_either_midnight(&parts->to) ? MIDNIGHTS : time_choices(&parts->to, &parts->from);
    if (parts->days.first == parts->end_days.first)
        time_choices_narrow(&parts->from, &parts->to, &starts, &ends);
    Usec days_later = (parts->end_days.first + 7 - parts->days.first) % 7 * DAYS;
    FOR_EACH (start, starts.times, starts.count)
        FOR_EACH (end, ends.times, ends.count)
            add_meaning(meanings,
                        (Window){1U << parts->days.first, parts->days.weeks, *start, days_later + *end});
}

/* Two bare numbers may be days of the week or of the month, unless they run overnight as "22-04" does. */
static bool may_be_days(const Parts *parts)
{
    return parts->from.form == TIME_HOUR && parts->to.form == TIME_HOUR && !parts->end_days.days &&
           !(parts->from.time > 12 * HOURS && parts->to.time <= 12 * HOURS);
}

/* As cron has them: "1-5" is Monday to Friday, and "tue 8-14" is the second Tuesday. */
static void add_numbered_days(Meanings *meanings, const Parts *parts)
{
    unsigned from = (unsigned)(parts->from.time / HOURS), to = (unsigned)(parts->to.time / HOURS);
    if (!parts->days.days && from <= 7 && to <= 7)
        add_meaning(meanings,
                    (Window){to == from + 7 ? EVERY_DAY : weekdays_range(from % 7, to % 7), 0, 0, DAYS});
    else if (parts->days.days && from % 7 == 1 && to == from + 6)
        add_meaning(meanings, (Window){parts->days.days, 1U << from / 7, 0, DAYS});
}

static Meanings find_meanings(const Parts *parts)
{
    Meanings meanings = {0};
    Weekdays days = parts->days.days ? parts->days.days : EVERY_DAY;
    if (!parts->has_times) {
        add_meaning(&meanings, (Window){days, parts->days.weeks, 0, DAYS});
    } else if (parts->end_days.days) {
        add_spans(&meanings, parts);
        if (parts->end_days_may_be_more_days)
            add_ranges(&meanings, parts, days | parts->end_days.days);
        else if (!has_one_bit(days))
            add_ranges(&meanings, parts, days);
    } else if (may_be_days(parts) && parts->to.time > 12 * HOURS && parts->from.time < parts->to.time) {
        add_meaning(&meanings, (Window){days, parts->days.weeks, parts->from.time, parts->to.time});
    } else {
        add_ranges(&meanings, parts, days);
        /* To many people the nights of a weekend are Friday's and Saturday's. */
        if (days == WEEKEND && parts->days.group && meanings.count == 1 && meanings.windows[0].end > DAYS)
            add_ranges(&meanings, parts, FRIDAY_AND_SATURDAY);
    }
    if (parts->has_times && may_be_days(parts))
        add_numbered_days(&meanings, parts);
    return meanings;
}

static void print_time(Usec time, Buffer *out)
{
    buffer_printf(out, "%02d:%02d", (int)(time / HOURS), (int)(time % HOURS / MINUTES));
    if (time % MINUTES)
        buffer_printf(out, ":%02d", (int)(time % MINUTES / SECONDS));
}

/* In a spelling that has no other meaning. */
static void print_window(const Window *window, Buffer *out)
{
    bool all_day = window->start == 0 && window->end == DAYS;
    if (all_day || window->days != EVERY_DAY || window->weeks) {
        day_list_print(window->days, window->weeks, out);
        buffer_add_text(out, all_day ? "" : " ");
    }
    if (all_day)
        return;
    print_time(window->start, out);
    buffer_add_text(out, "-");
    Usec days_later = (window->end - 1) / DAYS;
    if (window->end - window->start >= DAYS) {
        day_list_print((window->days << days_later | window->days >> (7 - days_later)) & EVERY_DAY, 0, out);
        buffer_add_text(out, " ");
    }
    print_time(window->end - days_later * DAYS, out);
}

static int refuse_meanings(const char *text, const Meanings *meanings, bool bare_numbers, Error *err)
{
    CLEAR(buffer_clear) Buffer list = {0};
    FOR_EACH (window, meanings->windows, meanings->count) {
        buffer_add_text(&list, list.length ? "\" or \"" : "");
        print_window(window, &list);
    }
    if (meanings->count == 1)
        return error_set(err, -EINVAL,
                         "\"%s\" may be days of the month, which a window cannot name: for hours, "
                         "add the minutes, as in \"%s\"",
                         text, list.data);
    return error_set(err, -EINVAL, "\"%s\"%s may mean \"%s\": write the one that you mean", text,
                     bare_numbers ? " has no minutes, am or pm, so it" : "", list.data);
}

/* "fri 22:00-fri 06:00" is more often a slip than a window of nearly a week. */
static int refuse_backwards(const char *text, const Parts *parts, Error *err)
{
    Meanings night = {0};
    if (parts->end_days.days && parts->days.first == parts->end_days.first)
        add_ranges(&night, parts, parts->days.days);
    if (night.count == 0)
        return error_set(err, -EINVAL, "\"%s\" ends when it starts", text);
    CLEAR(buffer_clear) Buffer spelled = {0};
    print_window(&night.windows[0], &spelled);
    return error_set(
        err, -EINVAL,
        "\"%s\" ends before it starts: write \"%s\" for one night, or two windows for nearly a week", text,
        spelled.data);
}

int window_parse(const char *text, Window *ret, Error *err)
{
    CLEANUP(free) char *simple = words_simplify(text);
    Parts parts = {0};
    if (read_parts(text, simple, &parts, err) < 0)
        return err->code;
    Meanings meanings = find_meanings(&parts);
    bool bare_numbers = parts.has_times && may_be_days(&parts);
    if (meanings.count == 0)
        return refuse_backwards(text, &parts, err);
    if (meanings.count > 1 || bare_numbers)
        return refuse_meanings(text, &meanings, bare_numbers, err);
    *ret = meanings.windows[0];
    return 0;
}
