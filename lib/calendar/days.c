#include "calendar/days.h"

static const char WEEK_NAMES[][sizeof("last")] = {"1st", "2nd", "3rd", "4th", "5th", [LAST_WEEK] = "last"};

Weekdays weekdays_range(unsigned first, unsigned last)
{
    Weekdays days = 1U << last;
    for (unsigned day = first; day != last; day = (day + 1) % 7)
        days |= 1U << day;
    return days;
}

static bool take_day(Words *words, bool numbers, unsigned *ret)
{
    const Word *word = &words->word;
    bool number = numbers && word->kind == WORD_TIME && word->length == 1 && word->time < 7 * HOURS;
    if (!number && word->kind != WORD_DAY)
        return false;
    *ret = number ? (unsigned)(word->time / HOURS) : word->value;
    words_next(words);
    return true;
}

/* A "to" that no day follows is left for the times, as in "10pm fri to 6am sun". */
static Weekdays take_range(Words *words, unsigned first)
{
    Words ahead = *words;
    unsigned last = first;
    if (words_take(&ahead, WORD_TO) && take_day(&ahead, true, &last))
        *words = ahead;
    return weekdays_range(first, last);
}

/* An "and" that leads to anything but more of the list is left where it is. */
static void skip_and(Words *words)
{
    WordKind next = words_peek(words);
    if (next == WORD_DAY || next == WORD_DAYS || next == WORD_WEEK)
        words_take(words, WORD_AND);
}

static int check_weeks(const DayList *list, const Word *week, Error *err)
{
    const char *name = WEEK_NAMES[week->value];
    if (!list->days)
        return error_set(err, -EINVAL, "\"%.*s\" needs a day of the week right after it", week->length,
                         week->text);
    /* They differ in a month that starts on a Sunday or ends on a Saturday. */
    if (list->group == WEEKEND)
        return error_set(
            err, -EINVAL,
            "the %s weekend may mean \"%s sat,sun\" or \"%s sat 00:00-sun 24:00\": write the one "
            "that you mean",
            name, name, name);
    if (list->group)
        return error_set(err, -EINVAL, "after \"%s\", give the days by name, as in \"%s mon\"", name, name);
    return 0;
}

int day_list_read(Words *words, bool numbers, DayList *ret, Error *err)
{
    DayList list = {0};
    Word week = {0};
    while (words->word.kind == WORD_WEEK) {
        week = words->word;
        list.weeks |= 1U << week.value;
        words_next(words);
        skip_and(words);
    }
    for (;; skip_and(words)) {
        Word word = words->word;
        unsigned first;
        Weekdays days;
        if (take_day(words, numbers, &first)) {
            days = take_range(words, first);
        } else if (words_take(words, WORD_DAYS)) {
            days = word.value;
            first = days == WEEKEND ? 6 : 1;
            list.group |= days;
        } else {
            break;
        }
        /* "daily mon-fri" narrows the days, while a list adds them up. */
        if (days & list.days & list.group)
            return error_set(err, -EINVAL, "\"%.*s\" names a day twice: give each day once", word.length,
                             word.text);
        list.first = list.days ? list.first : first;
        list.days |= days;
    }
    if (words->word.kind == WORD_WEEK)
        return error_set(err, -EINVAL, "\"%.*s\" must come before the days, or start another window",
                         words->word.length, words->word.text);
    if (list.weeks && words->word.kind != WORD_UNKNOWN && check_weeks(&list, &week, err) < 0)
        return err->code;
    *ret = list;
    return 0;
}

void day_list_print(Weekdays days, unsigned weeks, Buffer *out)
{
    for (unsigned week = 0; week <= LAST_WEEK; week++)
        if (weeks >> week & 1)
            buffer_printf(out, "%s%c", WEEK_NAMES[week], weeks >> week > 1 ? ',' : ' ');
    /* Sunday is printed last, as day 7. */
    days = (days | days << 7) & EVERY_DAY << 1;
    for (unsigned day = 1; day <= 7; day++) {
        if (!(days >> day & 1))
            continue;
        buffer_printf(out, "%.3s", DAY_NAMES[day % 7]);
        if ((days >> day & 7) == 7) {
            while (days >> day & 2)
                day++;
            buffer_printf(out, "-%.3s", DAY_NAMES[day % 7]);
        }
        buffer_add_text(out, days >> day > 1 ? "," : "");
    }
}

int weekdays_parse(const char *text, Weekdays *ret, Error *err)
{
    CLEANUP(free) char *simple = words_simplify(text);
    Words words = words_start(simple);
    /* It is the last item of "mon, wed, and fri". */
    words_take(&words, WORD_AND);
    bool monthly = words.word.kind == WORD_WEEK;
    DayList list = {0};
    if (!monthly && day_list_read(&words, true, &list, err) < 0)
        return err->code;
    if (monthly || words.monthly)
        return error_set(err, -EINVAL, "\"%s\" is about the month, which only --window can be", text);
    if (!list.days || words.word.kind != WORD_END)
        return error_set(err, -EINVAL, "\"%s\" is not a day of the week or a range of days%s", text,
                         strchr(text, '7') ? ": 7 may mean \"sat\" or \"sun\", so write the name" : "");
    *ret = list.days;
    return 0;
}
